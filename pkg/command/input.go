package command

import (
	"context"
	"fmt"
	"io"
	"os"

	"example.com/kafka-pipekit/pkg/assign"
)

// StandardInput is the file name that means standard input.
const StandardInput = "-"

// InputFile is the file that the command line names, StandardInput for "-",
// or "" if it names none.
func (s *Session) InputFile() string { return s.inputFile }

// ReadDocument reads the document in a file. An empty name, like "-", means
// standard input; pass InputFile() for the tool's main input.
func (s *Session) ReadDocument(ctx context.Context, file string) (*assign.Document, error) {
	return ReadWith(ctx, s, file, assign.Consume)
}

// ReadScope is ReadDocument for input that only has to name topics or partitions.
func (s *Session) ReadScope(ctx context.Context, file string) (*assign.Scope, error) {
	return ReadWith(ctx, s, file, assign.ParseScope)
}

// ReadWith reads a file with parse, naming the file in its notes and errors.
func ReadWith[T any](ctx context.Context, s *Session, file string, parse func([]byte) (T, []string, error)) (T, error) {
	var nothing T
	if file == "" && IsTerminal(os.Stdin) {
		return nothing, Usagef("no input: name a file, or pipe a document in")
	}
	stream, name := os.Stdin, "standard input"
	if file != "" && file != StandardInput {
		var err error
		if stream, err = os.Open(file); err != nil {
			return nothing, err
		}
		defer stream.Close()
		name = file
	}
	data, err := readUntilDone(ctx, stream)
	if err != nil {
		return nothing, fmt.Errorf("%s: %w", name, err)
	}
	parsed, notes, err := parse(data)
	if err != nil {
		return nothing, fmt.Errorf("%s: %w", name, err)
	}
	for _, note := range notes {
		s.complain("%s: %s", name, note)
	}
	return parsed, nil
}

// readUntilDone lets a signal end the wait for an earlier stage of a pipeline.
func readUntilDone(ctx context.Context, stream *os.File) ([]byte, error) {
	var source io.Reader = stream
	if info, err := stream.Stat(); err == nil && !info.Mode().IsRegular() {
		source = &untilMark{pipe: stream}
	}
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = assign.ReadAll(source)
		done <- err
	}()
	select {
	case err := <-done:
		return data, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

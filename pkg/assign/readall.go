package assign

import (
	"errors"
	"io"
	"io/fs"
)

// smallInput is the size up to which growing a buffer costs nothing.
const smallInput = 1 << 20

// ReadAll reads an input to its end, refusing one larger than MaxInputBytes.
func ReadAll(r io.Reader) ([]byte, error) {
	if file, ok := r.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > MaxInputBytes {
			return nil, errTooLarge
		}
	}
	start, err := io.ReadAll(io.LimitReader(r, smallInput))
	if err != nil || len(start) < smallInput {
		return start, err
	}
	data := append(reserve(MaxInputBytes+1), start...)
	for len(data) <= MaxInputBytes {
		if len(data) == cap(data) {
			data = append(data, 0)[:len(data)]
		}
		n, err := r.Read(data[len(data):cap(data)])
		if data = data[:len(data)+n]; errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
	}
	if len(data) > MaxInputBytes {
		return nil, errTooLarge
	}
	return data[:len(data):len(data)], nil
}

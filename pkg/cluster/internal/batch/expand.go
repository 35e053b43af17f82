package batch

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/snappy/xerial"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// codec is a batch's compression. We use none, but brokers with a
// compression.type of their own compress what they are given.
type codec int16

const (
	uncompressed codec = iota
	gzipCodec
	snappyCodec
	lz4Codec
	zstdCodec
)

func codecOf(attributes int16) codec { return codec(attributes & 0x07) }

// expander decompresses into one buffer, so a result lasts until the next call.
type expander struct {
	room []byte
	zstd *zstd.Decoder
}

func (e *expander) expand(c codec, compressed []byte) ([]byte, error) {
	if c == uncompressed {
		return compressed, nil
	}
	if e.room == nil {
		e.room = make([]byte, 0, maxBatch+bytes.MinRead+1) // so that read never outgrows it
	}
	expanded, err := e.decompress(c, compressed)
	switch {
	case len(expanded) > maxBatch || errors.Is(err, xerial.ErrDstTooSmall) || errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return nil, errBatchTooLong
	case err != nil:
		return nil, fmt.Errorf("%w: %w", errDamaged, err)
	}
	return expanded, nil
}

func (e *expander) decompress(c codec, compressed []byte) (expanded []byte, err error) {
	switch c {
	case gzipCodec:
		stream, err := gzip.NewReader(bytes.NewReader(compressed))
		if err != nil {
			return nil, err
		}
		return e.read(stream)
	case snappyCodec:
		return xerial.DecodeCapped(e.room, compressed)
	case lz4Codec:
		return e.read(lz4.NewReader(bytes.NewReader(compressed)))
	case zstdCodec:
		if e.zstd == nil {
			if e.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true)); err != nil {
				return nil, err
			}
		}
		return e.zstd.DecodeAll(compressed, e.room)
	}
	return nil, fmt.Errorf("compression %d is unknown", c)
}

func (e *expander) read(stream io.Reader) ([]byte, error) {
	expanded := bytes.NewBuffer(e.room)
	_, err := expanded.ReadFrom(io.LimitReader(stream, maxBatch+1))
	return expanded.Bytes(), err
}

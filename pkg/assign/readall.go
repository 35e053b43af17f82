package assign

import "io"

// ReadAll reads an input to its end, refusing one larger than MaxInputBytes.
func ReadAll(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxInputBytes+1))
	if len(data) > MaxInputBytes {
		return nil, errTooLarge
	}
	return data, err
}

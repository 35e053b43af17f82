package override

import "context"

// entry is a stored record; without a value it removes its key.
type entry struct {
	key   string
	value []byte
}

// store keeps entries in one order that all runs see.
type store interface {
	// prepare creates the store if need be.
	prepare(ctx context.Context) error
	// read returns what was written since the last read. With whole, the
	// entries replace all that was read before.
	read(ctx context.Context) (entries []entry, whole bool, err error)
	write(ctx context.Context, entries []entry) error
	String() string
}

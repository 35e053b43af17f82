package assign

import (
	"os"
	"syscall"
	"unsafe"
)

// reserve returns an empty buffer that grows to size without being copied and
// takes memory only where it is written, or nil if the system allows none.
func reserve(size int) []byte {
	region, err := syscall.Mmap(-1, 0, size, syscall.PROT_READ|syscall.PROT_WRITE,
		syscall.MAP_PRIVATE|syscall.MAP_ANON|syscall.MAP_NORESERVE)
	if err != nil {
		return nil
	}
	advise(region, syscall.MADV_HUGEPAGE)
	return region[:0]
}

// newPartitions asks for large pages, since taking a million partitions' memory
// in small ones costs as much as filling it.
func newPartitions(capacity int) []Partition {
	partitions := make([]Partition, 0, capacity)
	if size := capacity * int(unsafe.Sizeof(Partition{})); size > 8*smallInput {
		advise(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(partitions))), size), syscall.MADV_HUGEPAGE)
	}
	return partitions
}

// discard gives the whole pages of text back to the system. Nothing may read
// text afterwards.
func discard(text string) {
	advise(unsafe.Slice(unsafe.StringData(text), len(text)), syscall.MADV_DONTNEED)
}

func advise(data []byte, advice int) {
	page := os.Getpagesize()
	skip := int(-uintptr(unsafe.Pointer(unsafe.SliceData(data))) % uintptr(page))
	if whole := (len(data) - skip) / page * page; whole > 0 {
		_ = syscall.Madvise(data[skip:skip+whole], advice) // failure costs only memory or time
	}
}

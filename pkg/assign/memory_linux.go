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
	return region[:0]
}

// discard gives the whole pages of text back to the system. Nothing may read
// text afterwards.
func discard(text string) {
	data := unsafe.Slice(unsafe.StringData(text), len(text))
	page := os.Getpagesize()
	skip := int(-uintptr(unsafe.Pointer(unsafe.SliceData(data))) % uintptr(page))
	if whole := (len(data) - skip) / page * page; whole > 0 {
		_ = syscall.Madvise(data[skip:skip+whole], syscall.MADV_DONTNEED) // failure costs only memory
	}
}

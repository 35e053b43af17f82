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

// makeLarge asks for large pages, since taking a million partitions' memory
// in small ones costs as much as filling it.
func makeLarge[T any](length int) []T {
	values := make([]T, length)
	if length >= 50_000 {
		advise(values, syscall.MADV_HUGEPAGE)
	}
	return values
}

// discard gives the whole pages of values back to the system, without waiting
// for the garbage collector. Nothing may read them afterwards.
func discard[T byte | int32 | uint32 | int64](values []T) {
	advise(values, syscall.MADV_DONTNEED)
}

func advise[T any](values []T, advice int) {
	data := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(values[0])))
	page := os.Getpagesize()
	skip := int(-uintptr(unsafe.Pointer(unsafe.SliceData(data))) % uintptr(page))
	if whole := (len(data) - skip) / page * page; whole > 0 {
		_ = syscall.Madvise(data[skip:skip+whole], advice) // failure costs only memory or time
	}
}

package command

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/xhit/go-str2duration/v2"
)

// ParseCount reads a whole number of at least 1, in base 10.
func ParseCount(text string) (int, error) {
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil || n < 1 {
		return 0, fmt.Errorf("%q is not a whole number of at least 1", text)
	}
	return int(n), nil
}

// ParseDuration reads 90s, 30m or 7d. A bare number could mean any unit.
func ParseDuration(text string) (time.Duration, error) {
	duration, err := str2duration.ParseDuration(text)
	if err != nil || duration < 0 {
		return 0, fmt.Errorf("%q is not a duration with a unit, such as 90s, 30m or 7d", text)
	}
	return duration, nil
}

// ParseSize reads 50MB, 1GiB or plain bytes.
func ParseSize(text string) (int64, error) {
	size, err := humanize.ParseBytes(text)
	// The library drops commas, which would turn 1,5GB into 15GB.
	if err != nil || size < 1 || size > math.MaxInt64 || strings.Contains(text, ",") {
		return 0, fmt.Errorf("%q is not a size above zero, such as 50MB, 1GiB or 1048576", text)
	}
	return int64(size), nil
}

// FormatSize spells bytes for people: 52 MB.
func FormatSize(bytes int64) string {
	if bytes < 0 {
		return "-" + humanize.Bytes(uint64(-bytes))
	}
	return humanize.Bytes(uint64(bytes))
}

// ExactSize spells bytes as a flag takes them, without rounding: 50MB.
func ExactSize(bytes int64) string {
	for _, text := range []string{humanize.Bytes(uint64(bytes)), humanize.IBytes(uint64(bytes))} {
		text = strings.NewReplacer(".0 ", "", " ", "").Replace(text)
		if size, err := ParseSize(text); err == nil && size == bytes {
			return text
		}
	}
	return strconv.FormatInt(bytes, 10)
}

// FormatDuration spells a duration as flags take it: 1d2h. It does not round.
func FormatDuration(duration time.Duration) string {
	const week, day = 7 * 24 * time.Hour, 24 * time.Hour
	if duration < week {
		return str2duration.String(duration)
	}
	days := strconv.Itoa(int(duration/day)) + "d" // operators count retention in days
	if duration%day == 0 {
		return days
	}
	return days + str2duration.String(duration%day)
}

// FormatNumber spells a count for people: 12,000.
func FormatNumber[N int | int32 | int64](n N) string { return humanize.Comma(int64(n)) }

// Plural counts a regular noun: 1 partition, 12,000 partitions.
func Plural[N int | int32 | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return FormatNumber(n) + " " + noun
}

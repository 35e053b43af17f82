package assign

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
)

// Some lists the first few items and counts the rest: a-0, a-1 and 7 more.
func Some[T any](items []T) string {
	const most = 8
	var names []string
	for _, item := range items[:min(len(items), most)] {
		names = append(names, fmt.Sprint(item))
	}
	list := strings.Join(names, ", ")
	if len(items) > most {
		list += " and " + humanize.Comma(int64(len(items)-most)) + " more"
	}
	return list
}

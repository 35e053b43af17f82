package override

import (
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/kafka-pipekit/pkg/assign"
)

// everyReplica in a throttle list covers the whole topic, and stands alone.
const everyReplica = "*"

func entriesOf(list value) []string {
	return strings.FieldsFunc(list.Value, func(r rune) bool { return r == ',' || r == ' ' })
}

// Covers reports whether a throttle list applies to all these entries.
func Covers(list assign.Optional[string], entries []string) bool {
	present := setOf(entriesOf(list))
	return present[everyReplica] || !slices.ContainsFunc(entries, func(entry string) bool { return !present[entry] })
}

func setOf(lists ...[]string) map[string]bool {
	set := map[string]bool{}
	for _, entry := range slices.Concat(lists...) {
		set[entry] = true
	}
	return set
}

func except(entries, removed []string) []string {
	isRemoved := setOf(removed)
	return slices.DeleteFunc(slices.Clone(entries), func(entry string) bool { return isRemoved[entry] })
}

func (h history) entries() []string {
	var all []string
	for _, record := range h {
		all = append(all, record.Values...)
	}
	return all
}

// editList takes the entries that are spent out of a throttle list and puts
// those that are needed in. Whatever an operator had there, or has added, stays;
// with nothing else left, the result is the original to the letter.
func editList(current, original value, spent, needed []string) value {
	present, operators := entriesOf(current), setOf(entriesOf(original))
	if slices.Contains(present, everyReplica) {
		return current
	}
	isSpent, isNeeded := setOf(spent), setOf(needed)
	var edited []string
	kept := map[string]bool{}
	for _, entry := range slices.Concat(present, needed) {
		if !kept[entry] && (!isSpent[entry] || isNeeded[entry] || operators[entry]) {
			kept[entry], edited = true, append(edited, entry)
		}
	}
	switch {
	case maps.Equal(kept, operators):
		return original
	case len(edited) == 0:
		return value{}
	case slices.Equal(edited, present):
		return current
	}
	return assign.Known(strings.Join(edited, ","))
}

// leftovers is the entries of runs that have just ended. Lists have no atomic
// edit, so a run that was writing at that moment may have put them back.
func (h history) leftovers(now time.Time) []string { return h.justClosed(now).entries() }

package assign

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// store keeps the many small values of a document in few allocations, and
// apart from the text that they were read from.
type store struct {
	ids   []BrokerID
	names map[string]string
	last  string
}

func (s *store) intern(name string) string {
	if name == s.last {
		return s.last
	}
	if s.names == nil && name > s.last { // Names that only ascend never recur.
		s.last = strings.Clone(name)
		return s.last
	}
	kept, seen := s.names[name]
	if !seen {
		if kept = strings.Clone(name); s.names == nil {
			s.names = make(map[string]string)
		}
		s.names[kept] = kept
	}
	s.last = kept
	return kept
}

// plainIDs reads ids between commas, such as "1, 2,3", and nothing else.
func (s *store) plainIDs(text string) ([]BrokerID, bool) {
	const smallestBlock, largestBlock = 64, 16 << 10
	if most := min(len(text)/2, maxListLength) + 1; cap(s.ids)-len(s.ids) < most {
		s.ids = make([]BrokerID, 0, max(most, smallestBlock, min(2*cap(s.ids), largestBlock)))
	}
	list := s.ids[len(s.ids):]
	for i := skipBlanks(text, 0); i < len(text); {
		if len(list) > 0 {
			if text[i] != ',' || len(list) > maxListLength {
				return nil, false
			}
			i = skipBlanks(text, i+1)
		}
		start, id := i, int64(0)
		for ; i < len(text) && text[i]-'0' <= 9 && id <= math.MaxInt32; i++ {
			id = id*10 + int64(text[i]-'0')
		}
		if i == start || id > math.MaxInt32 {
			return nil, false
		}
		list, i = append(list, BrokerID(id)), skipBlanks(text, i)
	}
	s.ids = s.ids[:len(s.ids)+len(list)]
	return list[:len(list):len(list)], true
}

func skipBlanks(text string, i int) int {
	for i < len(text) && text[i] <= ' ' {
		i++
	}
	return i
}

// idList reads a JSON list whose members idOf turns into ids.
func (s *store) idList(value gjson.Result, idOf func(gjson.Result) (int32, error)) (list []BrokerID, err error) {
	if !value.IsArray() {
		return nil, mismatch(value, "a list such as [1,2,3]")
	}
	if list, ok := s.plainIDs(value.Raw[1 : len(value.Raw)-1]); ok {
		return list, nil
	}
	for member := range value.Values() {
		id, err := idOf(member)
		if err != nil {
			return nil, err
		}
		if list = append(list, id); len(list) > maxListLength {
			return nil, fmt.Errorf("more than the limit of %d brokers", maxListLength)
		}
	}
	return list, nil
}

// wholeNumber takes 3, "3" and a spreadsheet's 3.0.
// gjson's own conversion would make a number of anything.
func wholeNumber(value gjson.Result, bits int) (int64, error) {
	digits := value.Raw
	if value.Type == gjson.String {
		digits = strings.TrimSpace(value.Str)
	}
	number, err := strconv.ParseInt(strings.TrimSuffix(digits, ".0"), 10, bits)
	if err == nil {
		return number, nil
	}
	if errors.Is(err, strconv.ErrRange) {
		return 0, fmt.Errorf("%s does not fit in %d bits", excerpt(value.Raw, 40), bits)
	}
	return 0, mismatch(value, "a whole number")
}

func int32Of(value gjson.Result) (int32, error) {
	number, err := wholeNumber(value, 32)
	return int32(number), err
}

func (s *store) stringOf(value gjson.Result) (string, error) {
	if value.Type != gjson.String && value.Type != gjson.Null {
		return "", mismatch(value, "a string")
	}
	return s.intern(value.Str), nil
}

func boolOf(value gjson.Result) (bool, error) {
	if !value.IsBool() && value.Type != gjson.Null {
		return false, mismatch(value, "true or false")
	}
	return value.Bool(), nil
}

func mismatch(value gjson.Result, wanted string) error {
	if !value.Exists() {
		return fmt.Errorf("missing; it must be %s", wanted)
	}
	return fmt.Errorf("%s is not %s", excerpt(value.Raw, 40), wanted)
}

var errRepeatedKey = errors.New("the key is given twice")

// fields stores the values of an object's keys, ignoring keys that are not
// asked for. Readers disagree on which of two equal keys counts, so that is an error.
func fields(object gjson.Result, wanted map[string]*gjson.Result) error {
	if !object.IsObject() {
		return mismatch(object, "an object")
	}
	for key, value := range object.All() {
		if place := wanted[key.Str]; place != nil && place.Exists() {
			return under(key.Str, errRepeatedKey)
		} else if place != nil {
			*place = value
		}
	}
	return nil
}

// under says which key's value an error is about.
func under(key string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%q: %w", key, err)
}

// each calls read for the members of the list under key, until one fails.
func each(key string, list gjson.Result, read func(gjson.Result) error) error {
	if !list.IsArray() {
		return under(key, mismatch(list, "a list"))
	}
	number := 0
	for member := range list.Values() {
		if number++; number > MaxPartitions {
			return fmt.Errorf("%q has more than the limit of %d entries", key, MaxPartitions)
		}
		if err := read(member); err != nil {
			return fmt.Errorf("entry %d of %q: %w", number, key, err)
		}
	}
	return nil
}

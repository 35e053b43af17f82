package assign

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// ParseBrokerID reads an id in base 10, so that 010 is ten.
func ParseBrokerID(text string) (BrokerID, error) {
	id, err := strconv.ParseInt(strings.TrimSpace(text), 10, 32)
	if err != nil || id < 0 {
		return 0, fmt.Errorf("%q is not a broker id (a whole number from 0 to 2147483647)", text)
	}
	return BrokerID(id), nil
}

// ParseBrokerIDs reads a list such as 1,2,3.
func ParseBrokerIDs(text string) ([]BrokerID, error) {
	var ids []BrokerID
	for field := range strings.SplitSeq(text, ",") {
		id, err := ParseBrokerID(field)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, nil
}

// ParseBrokers reads a list such as 1,2,3 or, with racks, 1:a,2:b or 1=a,2=b.
func ParseBrokers(text string) ([]Broker, error) {
	var brokers []Broker
	for field := range strings.SplitSeq(text, ",") {
		number, rack, hasRack := field, "", false
		if at := strings.IndexAny(field, ":="); at >= 0 {
			number, rack, hasRack = field[:at], field[at+1:], true
		}
		id, err := ParseBrokerID(number)
		if err != nil {
			return nil, err
		}
		if rack = strings.TrimSpace(rack); hasRack && rack == "" {
			return nil, fmt.Errorf("%q lacks the rack of broker %d", field, id)
		}
		if slices.ContainsFunc(brokers, func(b Broker) bool { return b.ID == id }) {
			return nil, fmt.Errorf("broker %d is listed twice", id)
		}
		brokers = append(brokers, Broker{ID: id, Rack: rack})
	}
	return brokers, nil
}

// FormatIDs spells a list as flags take it: 1,2,3.
func FormatIDs(ids []BrokerID) string {
	return string(appendIDs(nil, ids))
}

func appendIDs(out []byte, ids []BrokerID) []byte {
	for i, id := range ids {
		if i > 0 {
			out = append(out, ',')
		}
		out = strconv.AppendInt(out, int64(id), 10)
	}
	return out
}

// Without returns the ids of list that are not in removed, in their order.
func Without(list, removed []BrokerID) []BrokerID {
	var rest []BrokerID
	for _, id := range list {
		if !slices.Contains(removed, id) {
			rest = append(rest, id)
		}
	}
	return rest
}

// Within returns the ids of list that are also in other, in their order.
func Within(list, other []BrokerID) []BrokerID { return Without(list, Without(list, other)) }

// ContainsAll reports whether list has every one of wanted.
func ContainsAll(list, wanted []BrokerID) bool {
	for _, id := range wanted {
		if !slices.Contains(list, id) {
			return false
		}
	}
	return true
}

// SameBrokers reports whether two replica lists differ at most in order.
func SameBrokers(a, b []BrokerID) bool {
	return len(a) == len(b) && ContainsAll(a, b)
}

package connect

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

func splitList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

func parseAddresses(text string) ([]string, error) {
	var addresses []string
	for _, field := range splitList(text) {
		address, err := parseAddress(field)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	return addresses, nil
}

// parseAddress drops a listener name, as Java's clients do: PLAINTEXT://host:9092.
func parseAddress(text string) (string, error) {
	address := text
	if _, rest, hasListener := strings.Cut(text, "://"); hasListener {
		address = rest
	}
	host, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil || host == "" || strings.Contains(host, "/") {
		return "", fmt.Errorf("%q is not HOST:PORT", text)
	}
	return address, nil
}

func parseTunnels(text string) (map[string]string, error) {
	tunnels := map[string]string{}
	for _, pair := range splitList(text) {
		from, to, _ := strings.Cut(pair, "=")
		advertised, fromErr := parseAddress(from)
		actual, toErr := parseAddress(to)
		if fromErr != nil || toErr != nil {
			return nil, fmt.Errorf("%q is not HOST:PORT=HOST:PORT", pair)
		}
		tunnels[advertised] = actual
	}
	return tunnels, nil
}

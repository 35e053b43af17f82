package connect

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/magiconair/properties"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFile is many times the largest bundle of authorities.
const maxFile = 8 << 20

// kcatKeys are the settings that only kcat has. It takes the rest of a line as
// it stands, where Java would undo backslashes.
var kcatKeys = []string{
	"sasl.username", "sasl.password", "sasl.oauthbearer.client.id", "sasl.oauthbearer.client.secret", "sasl.oauthbearer.extensions",
	"ssl.ca.location", "ssl.certificate.location", "ssl.key.location", "https.ca.location",
}

// settings are the keys and values of a client's properties file.
type settings map[string]string

// parseSettings reads the file as Java does: ISO-8859-1, unless a byte-order
// mark says otherwise. Its errors never quote the file.
func parseSettings(data []byte) (settings, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || slices.Contains(decoded, 0) {
		return nil, errors.New("not a properties file: it is binary, or UTF-16 without a byte-order mark")
	}
	// The library takes a continuation before CRLF for the end of the value.
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(decoded)), "\n")
	verbatim := takeKcatLines(lines)
	text := strings.Join(lines, "\n") + "\n"
	if slices.Equal(decoded, data) { // there was no mark
		text, _ = charmap.ISO8859_1.NewDecoder().String(text)
	}
	loaded, err := (&properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}).LoadBytes([]byte(text))
	if err != nil {
		var line int
		_, _ = fmt.Sscanf(err.Error(), "properties: Line %d:", &line)
		return nil, fmt.Errorf(`line %d: a value has no key, or \u lacks its four hex digits; a backslash is written \\`, line)
	}
	all := settings{}
	for key, value := range loaded.Map() {
		all[key] = trimLikeJava(value)
	}
	for key, value := range verbatim {
		all[key] = value
	}
	if all.has("KafkaClient") || all.has("KafkaClient{") {
		return nil, errors.New("this is a JAAS file; put its login module on a sasl.jaas.config line of a properties file")
	}
	return all, nil
}

// takeKcatLines blanks the lines that it returns, which keeps the others' numbers.
func takeKcatLines(lines []string) settings {
	keyOf := func(line string) string { return strings.TrimSpace(strings.Split(line, "=")[0]) }
	keys := kcatKeys
	if slices.ContainsFunc(lines, func(line string) bool { return keyOf(line) == "ssl.key.location" }) {
		keys = append(slices.Clone(keys), "ssl.key.password")
	}
	taken := settings{}
	for i, line := range lines {
		if _, value, found := strings.Cut(line, "="); found && slices.Contains(keys, keyOf(line)) {
			taken[keyOf(line)], lines[i] = trimLikeJava(value), ""
		}
	}
	return taken
}

func trimLikeJava(value string) string {
	return strings.TrimFunc(value, func(r rune) bool { return r <= ' ' })
}

func (s settings) has(key string) bool {
	_, found := s[key]
	return found
}

// first is the first of several spellings that has a value.
func (s settings) first(keys ...string) (key, value string) {
	for _, key := range keys {
		if s[key] != "" {
			return key, s[key]
		}
	}
	return "", ""
}

func (s settings) value(keys ...string) string {
	_, value := s.first(keys...)
	return value
}

// shown is a value fit for a message. A lost line break joins the next setting
// to it, and that may be a password.
func shown(value string) string {
	if strings.ContainsAny(value, "=\n") || strings.Contains(strings.ToLower(value), "password") {
		return "(not shown: another setting seems to have run into it)"
	}
	if quoted := strconv.Quote(value); quoted[1:len(quoted)-1] != value || value == "" {
		return quoted
	}
	return value
}

// readFile also reads a pipe. Its error leaves the path to the caller, and to shown.
func readFile(path string) ([]byte, error) {
	var data []byte
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		data, err = io.ReadAll(io.LimitReader(file, maxFile+1))
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, failed.Err
	}
	if len(data) > maxFile {
		return nil, fmt.Errorf("larger than %d MiB", maxFile>>20)
	}
	return data, err
}

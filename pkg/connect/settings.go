package connect

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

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

// parseSettings reads the file as Java does, in ISO-8859-1, and kcat's keys as
// kcat does, byte for byte. A byte-order mark outranks both. Its errors never quote the file.
func parseSettings(data []byte) (settings, error) {
	asJava, err := linesOf(data, charmap.ISO8859_1.NewDecoder())
	if err != nil {
		return nil, err
	}
	asKcat, err := linesOf(data, transform.Nop)
	if err != nil {
		return nil, err
	}
	verbatim := takeKcatLines(asKcat)
	takeKcatLines(asJava)
	text := joinSurrogates(strings.Join(asJava, "\n") + "\n")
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

func linesOf(data []byte, unmarked transform.Transformer) ([]string, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(unmarked), data)
	if err != nil || slices.Contains(decoded, 0) {
		return nil, errors.New("not a properties file: it is binary, or UTF-16 without a byte-order mark")
	}
	// The library takes a continuation before CRLF for the end of the value.
	return strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(decoded)), "\n"), nil
}

// joinSurrogates writes out a character that takes two \u escapes, since the library spoils each half.
func joinSurrogates(text string) string {
	escapes := regexp.MustCompile(`\\\\|\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}`)
	return escapes.ReplaceAllStringFunc(text, func(escape string) string {
		var high, low rune
		if _, err := fmt.Sscanf(escape, `\u%4x\u%4x`, &high, &low); err != nil {
			return escape // an escaped backslash
		}
		return string(utf16.DecodeRune(high, low))
	})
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

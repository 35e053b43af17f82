package connect

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/kafka-pipekit/pkg/cluster"
)

// clientFile is what --command-config says.
type clientFile struct {
	bootstrap []string
	security  cluster.Security
	warnings  []string
	// hint is a likely cause, should the connection fail.
	hint string
}

func readClientFile(path string) (clientFile, error) {
	if path == "" {
		return clientFile{}, nil
	}
	var file clientFile
	data, err := readFile(path)
	if err == nil {
		file, err = parseClientFile(data, func(store string) ([]byte, error) { return readStore(locate(store, path)) })
	}
	if err != nil {
		return file, fmt.Errorf("--command-config %s: %w", shown(path), err)
	}
	return file, nil
}

// locate takes a relative path as Java does, from the working directory, or
// else from beside the client's file, so that cron finds it too.
func locate(store, clientPath string) string {
	if _, err := os.Stat(store); err == nil || filepath.IsAbs(store) {
		return store
	}
	return filepath.Join(filepath.Dir(clientPath), store)
}

// storeReader gives the content at a location that the file names.
type storeReader func(path string) ([]byte, error)

func parseClientFile(data []byte, read storeReader) (file clientFile, err error) {
	all, err := parseSettings(data)
	if err != nil {
		return file, err
	}
	if key := all.connectionKey(func(value string) bool { return strings.Contains(value, "${") }); key != "" && all.has("config.providers") {
		return file, fmt.Errorf("%s: config.providers is not supported; write the value out, or pass a file made on the fly with <(...)", key)
	}
	if key := all.connectionKey(looksLikeUTF8); key != "" {
		file.hint = key + ` is read as ISO-8859-1, as Java does, but looks like UTF-8; write such characters as \uXXXX`
	}
	key, servers := all.first("bootstrap.servers", "metadata.broker.list")
	if file.bootstrap, err = parseAddresses(servers); err != nil {
		return file, fmt.Errorf("%s is not a list of HOST:PORT: %s", key, shown(servers))
	}
	if file.security, err = all.security(read); err != nil {
		return file, withHint(err, file.hint)
	}
	if file.security.TLS != nil && strings.EqualFold(all["enable.ssl.certificate.verification"], "false") {
		file.warnings = append(file.warnings, "enable.ssl.certificate.verification=false is ignored: the brokers' certificates are always verified")
	}
	return file, nil
}

func (s settings) security(read storeReader) (security cluster.Security, err error) {
	protocol := strings.ToUpper(cmp.Or(s["security.protocol"], "PLAINTEXT"))
	transport, withSASL := strings.CutPrefix(protocol, "SASL_")
	if transport != "PLAINTEXT" && transport != "SSL" {
		return security, fmt.Errorf("security.protocol %s is none of PLAINTEXT, SSL, SASL_PLAINTEXT and SASL_SSL", shown(s["security.protocol"]))
	}
	if withSASL {
		if security.SASL, err = s.sasl(read); err != nil {
			return security, err
		}
	}
	if transport == "SSL" {
		options, err := s.tls(read)
		if err != nil {
			return security, err
		}
		security.TLS = &options
	}
	user := cluster.Digest{Username: s["zookeeper.digest.username"], Password: s["zookeeper.digest.password"]}
	if (user.Username == "") != (user.Password == "") || strings.ContainsAny(user.Username, ":=") {
		return security, errors.New("zookeeper.digest.username and zookeeper.digest.password go together, each on its own line")
	}
	security.ZooKeeper = user
	return security, nil
}

// connectionKey is the first setting of ours, in Java's spelling, whose value matches.
func (s settings) connectionKey(matches func(value string) bool) string {
	for _, key := range slices.Sorted(maps.Keys(s)) {
		family, _, _ := strings.Cut(key, ".")
		if slices.Contains([]string{"bootstrap", "security", "ssl", "sasl", "zookeeper"}, family) && !slices.Contains(kcatKeys, key) && matches(s[key]) {
			return key
		}
	}
	return ""
}

// looksLikeUTF8 finds the two characters that one of UTF-8's becomes in ISO-8859-1.
func looksLikeUTF8(value string) bool {
	var previous rune
	for _, r := range value {
		if 0xc2 <= previous && previous <= 0xf4 && 0x80 <= r && r <= 0xbf {
			return true
		}
		previous = r
	}
	return false
}

func withHint(err error, hint string) error {
	if hint == "" {
		return err
	}
	return fmt.Errorf("%w (%s)", err, hint)
}

package connect

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/kafka-pipekit/pkg/cluster"
)

func (s settings) tls(read storeReader) (options cluster.TLS, err error) {
	const nameCheck = "ssl.endpoint.identification.algorithm"
	switch algorithm := strings.ToLower(s[nameCheck]); algorithm {
	case "https":
	case "", "none":
		options.AnyHostName = s.has(nameCheck)
	default:
		return options, fmt.Errorf("%s must be https, or empty to turn off the host name check, not %s", nameCheck, shown(s[nameCheck]))
	}
	options.OnlyTLS13 = s["ssl.enabled.protocols"] == "TLSv1.3"
	if options.Trust, err = s.trustStore(read); err != nil {
		return options, err
	}
	options.Key, err = s.keyStore(read)
	return options, err
}

func (s settings) trustStore(read storeReader) (*cluster.Store, error) {
	key, value := s.first("ssl.truststore.certificates", "ssl.truststore.location", "ssl.ca.pem", "ssl.ca.location")
	if key == "" || key == "ssl.ca.location" && value == "probe" { // kcat's word for the system's store
		return nil, s.checkStoreType("ssl.truststore.type")
	}
	store := &cluster.Store{Password: s["ssl.truststore.password"]}
	return store, s.fill(store, read, "ssl.truststore.type", key)
}

func (s settings) keyStore(read storeReader) (*cluster.Store, error) {
	store := &cluster.Store{Password: s["ssl.keystore.password"], KeyPassword: s["ssl.key.password"]}
	key, _ := s.first("ssl.keystore.key", "ssl.key.pem", "ssl.key.location")
	chain, _ := s.first("ssl.keystore.certificate.chain", "ssl.certificate.pem", "ssl.certificate.location")
	switch {
	case key != "" && chain != "":
		return store, s.fill(store, read, "ssl.keystore.type", key, chain)
	case key != "":
		return nil, fmt.Errorf("%s needs its certificate too, in ssl.keystore.certificate.chain or ssl.certificate.location", key)
	case chain != "":
		return nil, fmt.Errorf("%s needs its key too, in ssl.keystore.key or ssl.key.location", chain)
	case s["ssl.keystore.location"] != "":
		return store, s.fill(store, read, "ssl.keystore.type", "ssl.keystore.location")
	}
	return nil, s.checkStoreType("ssl.keystore.type")
}

// fill gives a store the content of settings, each inline PEM or a location.
func (s settings) fill(store *cluster.Store, read storeReader, typeKey string, keys ...string) error {
	if err := s.checkStoreType(typeKey); err != nil {
		return err
	}
	var names []string
	for _, key := range keys {
		name, data := key, []byte(s[key])
		if strings.HasSuffix(key, ".location") {
			var err error
			name += " " + shown(s[key])
			if strings.Contains(s[key], "-----BEGIN") {
				return fmt.Errorf("%s takes a file's name, not PEM text", key)
			}
			if data, err = read(s[key]); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
		names, store.Data = append(names, name), append(store.Data, data...)
	}
	store.Name = strings.Join(names, " with ")
	return nil
}

func (s settings) checkStoreType(key string) error {
	if !slices.Contains([]string{"", "JKS", "PKCS12", "PEM"}, strings.ToUpper(s[key])) {
		return fmt.Errorf("%s %s is not supported; use JKS, PKCS12 or PEM", key, shown(s[key]))
	}
	return nil
}

// readStore reads a file or, as kcat allows, a directory of PEM files.
func readStore(path string) ([]byte, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return readFile(path)
	}
	entries, err := os.ReadDir(path)
	var bundle []byte
	for _, entry := range entries {
		if data, err := readFile(filepath.Join(path, entry.Name())); err == nil && strings.Contains(string(data), "-----BEGIN CERTIFICATE") {
			bundle = append(bundle, data...)
		}
	}
	return bundle, err
}

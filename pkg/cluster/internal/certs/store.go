package certs

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"golang.org/x/text/encoding/charmap"
	"software.sslmate.com/src/go-pkcs12"
)

// Store is the content of a JKS, PKCS12 or PEM file. The content tells which:
// Java too opens a PKCS12 file that is declared as JKS.
type Store struct {
	// Name is for messages: the setting, and its file.
	Name        string
	Data        []byte
	Password    string
	KeyPassword string
}

var (
	errStorePassword = errors.New("wrong or missing store password")
	errKeyPassword   = errors.New("wrong or missing ssl.key.password")
	errNoKey         = errors.New("it holds no private key")
	errUnknownFormat = errors.New("not a JKS, PKCS12 or PEM file")
)

// content is what a store holds, in any format.
type content struct {
	certificates []*x509.Certificate
	keys         []crypto.PrivateKey
}

func (s *Store) open(withKeys bool) (content, error) {
	switch {
	case bytes.HasPrefix(s.Data, []byte("\xfe\xed\xfe\xed")):
		return s.openJKS(withKeys)
	case bytes.Contains(s.Data, []byte(pemStart)):
		return s.openPEM(withKeys)
	case bytes.HasPrefix(s.Data, []byte{0x30}): // an ASN.1 sequence
		return s.openPKCS12(withKeys)
	}
	return content{}, errUnknownFormat
}

func (s *Store) authorities() (*x509.CertPool, error) {
	held, err := s.open(false)
	if err != nil {
		return nil, err
	}
	if len(held.certificates) == 0 {
		return nil, errors.New("it holds no certificate")
	}
	pool := x509.NewCertPool()
	for _, certificate := range held.certificates {
		pool.AddCert(certificate)
	}
	return pool, nil
}

// identities is empty for a store of certificates alone, which Java accepts too.
func (s *Store) identities() ([]tls.Certificate, error) {
	held, err := s.open(true)
	if err != nil {
		return nil, err
	}
	var identities []tls.Certificate
	for _, key := range held.keys {
		identity, err := withChain(key, held.certificates)
		if err != nil {
			return nil, err
		}
		identities = append(identities, identity)
	}
	return identities, nil
}

// withChain finds a key's certificate and its issuers, since stores keep them in any order.
func withChain(key crypto.PrivateKey, certificates []*x509.Certificate) (tls.Certificate, error) {
	signer, signs := key.(crypto.Signer)
	next := slices.IndexFunc(certificates, func(c *x509.Certificate) bool {
		public, comparable := c.PublicKey.(interface{ Equal(crypto.PublicKey) bool })
		return signs && comparable && public.Equal(signer.Public())
	})
	if next < 0 {
		return tls.Certificate{}, errors.New("no certificate matches the private key")
	}
	identity := tls.Certificate{PrivateKey: key, Leaf: certificates[next]}
	for rest := slices.Clone(certificates); next >= 0; {
		link := rest[next]
		identity.Certificate = append(identity.Certificate, link.Raw)
		rest = slices.DeleteFunc(rest, func(c *x509.Certificate) bool { return bytes.Equal(c.RawSubject, link.RawSubject) })
		next = slices.IndexFunc(rest, func(c *x509.Certificate) bool { return bytes.Equal(c.RawSubject, link.RawIssuer) })
	}
	return identity, nil
}

func (s *Store) openJKS(withKeys bool) (held content, err error) {
	store := keystore.New(keystore.WithOrderedAliases(), keystore.WithCaseExactAliases())
	if err := store.Load(bytes.NewReader(s.Data), jksPassword(s.Password)); err != nil {
		if err.Error() != "got invalid digest" {
			return held, errors.New("the JKS file is damaged or cut short")
		}
		if s.Password != "" { // without one, Java skips the check of the digest
			return held, errStorePassword
		}
	}
	var chains, trusted []keystore.Certificate
	for _, alias := range store.Aliases() {
		if entry, err := store.GetTrustedCertificateEntry(alias); err == nil {
			trusted = append(trusted, entry.Certificate)
			continue
		}
		chain, _ := store.GetPrivateKeyEntryCertificateChain(alias)
		if !withKeys {
			trusted = append(trusted, chain[:min(1, len(chain))]...)
			continue
		}
		entry, err := store.GetPrivateKeyEntry(alias, jksPassword(cmp.Or(s.KeyPassword, s.Password)))
		if err != nil {
			return held, errKeyPassword
		}
		key, err := parseKey(entry.PrivateKey)
		if err != nil {
			return held, err
		}
		held.keys, chains = append(held.keys, key), append(chains, chain...)
	}
	for _, stored := range slices.Concat(chains, trusted) {
		// Java's own cacerts has old entries that Go cannot parse.
		if certificate, err := x509.ParseCertificate(stored.Content); err == nil {
			held.certificates = append(held.certificates, certificate)
		}
	}
	return held, nil
}

// jksPassword gives the library one byte for each of Java's characters.
func jksPassword(password string) []byte {
	encoded, _ := charmap.ISO8859_1.NewEncoder().Bytes([]byte(password))
	return encoded
}

func (s *Store) openPKCS12(withKeys bool) (content, error) {
	if !withKeys {
		certificates, err := pkcs12.DecodeTrustStore(s.Data, s.Password)
		if err == nil || errors.Is(err, pkcs12.ErrIncorrectPassword) {
			return content{certificates: certificates}, explainPKCS12(err)
		}
	}
	// One file often serves as both stores.
	key, first, others, err := pkcs12.DecodeChain(s.Data, s.Password)
	if err != nil {
		if _, trustErr := pkcs12.DecodeTrustStore(s.Data, s.Password); trustErr == nil {
			return content{}, nil
		}
		return content{}, explainPKCS12(err)
	}
	return content{certificates: append([]*x509.Certificate{first}, others...), keys: []crypto.PrivateKey{key}}, nil
}

func explainPKCS12(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, pkcs12.ErrIncorrectPassword):
		return errStorePassword
	}
	// The library's ASN.1 errors go on to print Go types.
	reason, _, _ := bytes.Cut([]byte(err.Error()), []byte(": asn1:"))
	return fmt.Errorf("cannot be read as PKCS12 (%s); export it again as PKCS12 with one key and one password, or as PEM", bytes.TrimPrefix(reason, []byte("pkcs12: ")))
}

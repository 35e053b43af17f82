package certs

import (
	"bytes"
	"crypto"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
)

const pemStart = "-----BEGIN "

var pemMarker = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\s*(-----(?:BEGIN|END) [A-Z0-9 ]+-----)\s*`)
})

// pemBlocks also reads PEM that has lost its newlines to a properties file.
func pemBlocks(data []byte) ([]*pem.Block, error) {
	var blocks []*pem.Block
	for block, rest := pem.Decode(pemMarker().ReplaceAll(data, []byte("\n$1\n"))); block != nil; block, rest = pem.Decode(rest) {
		blocks = append(blocks, block)
	}
	if len(blocks) != bytes.Count(data, []byte(pemStart)) {
		return nil, errors.New("the PEM text is damaged or cut short; inline, each line but the last must end in a backslash")
	}
	return blocks, nil
}

func (s *Store) openPEM(withKeys bool) (held content, err error) {
	blocks, err := pemBlocks(s.Data)
	if err != nil {
		return held, err
	}
	var unreadable error
	for _, block := range blocks {
		switch {
		case block.Type == "CERTIFICATE":
			// One odd entry must not spoil a bundle of authorities.
			if certificate, err := x509.ParseCertificate(block.Bytes); err != nil {
				unreadable = fmt.Errorf("cannot read a certificate: %w", err)
			} else {
				held.certificates = append(held.certificates, certificate)
			}
		case withKeys && strings.HasSuffix(block.Type, "PRIVATE KEY"):
			key, err := pemKey(block, []byte(s.KeyPassword))
			if err != nil {
				return held, err
			}
			held.keys = append(held.keys, key)
		}
	}
	switch {
	case unreadable != nil && (withKeys || len(held.certificates) == 0):
		return held, unreadable
	case withKeys && len(held.keys) == 0:
		return held, errNoKey
	}
	return held, nil
}

//nolint:staticcheck // OpenSSL's old encryption is weak, but kcat's users have such keys
func pemKey(block *pem.Block, password []byte) (crypto.PrivateKey, error) {
	switch {
	case block.Type == "ENCRYPTED PRIVATE KEY":
		return decryptPKCS8(block.Bytes, password)
	case x509.IsEncryptedPEMBlock(block):
		plain, err := x509.DecryptPEMBlock(block, password)
		if err != nil {
			return nil, errKeyPassword
		}
		return parseDecrypted(plain)
	}
	return parseKey(block.Bytes)
}

// parseDecrypted blames the password, since a wrong one yields noise.
func parseDecrypted(der []byte) (crypto.PrivateKey, error) {
	key, err := parseKey(der)
	if err != nil {
		return nil, errKeyPassword
	}
	return key, nil
}

func parseKey(der []byte) (crypto.PrivateKey, error) {
	if key, err := x509.ParsePKCS8PrivateKey(der); err == nil {
		return key, nil
	}
	if key, err := x509.ParsePKCS1PrivateKey(der); err == nil {
		return key, nil
	}
	if key, err := x509.ParseECPrivateKey(der); err == nil {
		return key, nil
	}
	return nil, errors.New("the private key is damaged, or not RSA, EC or Ed25519")
}

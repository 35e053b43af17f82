package certs

import (
	"bytes"
	"crypto"
	"crypto/cipher"
	"crypto/des"
	"crypto/sha1"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"

	"github.com/youmark/pkcs8"
	"golang.org/x/text/encoding/unicode"
)

const (
	pbes2       = "1.2.840.113549.1.5.13"
	pbeSHA13DES = "1.2.840.113549.1.12.1.3"

	mostIterations = 10_000_000
)

var (
	errDamagedKey    = errors.New("the encrypted private key is damaged")
	errKeyEncryption = errors.New("the private key's encryption is not supported; convert it with: openssl pkcs8 -topk8 -v2 aes256")
)

func decryptPKCS8(der, password []byte) (crypto.PrivateKey, error) {
	var encrypted struct {
		Algorithm pkix.AlgorithmIdentifier
		Data      []byte
	}
	if _, err := asn1.Unmarshal(der, &encrypted); err != nil {
		return nil, errDamagedKey
	}
	if len(password) == 0 {
		return nil, errKeyPassword
	}
	switch encrypted.Algorithm.Algorithm.String() {
	case pbes2:
		return decryptPBES2(der, password)
	case pbeSHA13DES:
		return decrypt3DES(encrypted.Algorithm.Parameters.FullBytes, encrypted.Data, password)
	}
	return nil, errKeyEncryption
}

func decryptPBES2(der, password []byte) (key crypto.PrivateKey, err error) {
	defer func() {
		if recover() != nil { // the library does not check the lengths that it hands to the cipher
			key, err = nil, errDamagedKey
		}
	}()
	key, _, err = pkcs8.ParsePrivateKey(der, password)
	switch {
	case err == nil:
		return key, nil
	case err.Error() == "pkcs8: incorrect password":
		return nil, errKeyPassword
	}
	return nil, errKeyEncryption
}

// decrypt3DES undoes `openssl pkcs8 -v1 PBE-SHA1-3DES`. The library lacks it,
// yet Kafka's users choose it because Java's client fails on PBES2.
func decrypt3DES(parameters, data, password []byte) (crypto.PrivateKey, error) {
	var scheme struct {
		Salt       []byte
		Iterations int
	}
	if _, err := asn1.Unmarshal(parameters, &scheme); err != nil || scheme.Iterations > mostIterations || len(data)%des.BlockSize != 0 {
		return nil, errDamagedKey
	}
	wide, err := unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewEncoder().Bytes(append(password, 0))
	if err != nil {
		return nil, errKeyPassword
	}
	const forKey, forIV = 1, 2
	block, err := des.NewTripleDESCipher(derivePKCS12(forKey, 3*des.BlockSize, scheme.Salt, wide, scheme.Iterations))
	if err != nil {
		return nil, err
	}
	plain := make([]byte, len(data))
	cipher.NewCBCDecrypter(block, derivePKCS12(forIV, des.BlockSize, scheme.Salt, wide, scheme.Iterations)).CryptBlocks(plain, data)
	return parseDecrypted(plain) // the parser ignores the padding that follows
}

// derivePKCS12 is RFC 7292, appendix B.2, for SHA-1.
func derivePKCS12(purpose byte, size int, salt, password []byte, iterations int) []byte {
	const width = sha1.BlockSize
	input := bytes.Repeat([]byte{purpose}, width)
	for _, part := range [][]byte{salt, password} {
		for i := range (len(part) + width - 1) / width * width {
			input = append(input, part[i%len(part)])
		}
	}
	var derived []byte
	for len(derived) < size {
		digest := sha1.Sum(input)
		for range iterations - 1 {
			digest = sha1.Sum(digest[:])
		}
		derived = append(derived, digest[:]...)
		for start := width; start < len(input); start += width {
			for i, carry := width-1, 1; i >= 0; i-- {
				sum := int(input[start+i]) + int(digest[i%len(digest)]) + carry
				input[start+i], carry = byte(sum), sum>>8
			}
		}
	}
	return derived[:size]
}

// Package certs is the client's side of TLS, with Java's key stores and Java's
// rules for verifying a server. No error holds a password or part of a key.
package certs

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"
)

// Options say whom to trust and who we are.
type Options struct {
	// Trust is nil for the system's authorities.
	Trust *Store
	// Key is nil where there is no client certificate.
	Key *Store
	// AnyHostName turns off the check of the name, but not of the chain.
	AnyHostName bool
	OnlyTLS13   bool
}

// Client holds stores that have been opened, which is slow, for every connection to share.
type Client struct {
	options    Options
	roots      *x509.CertPool
	identities []tls.Certificate
}

// Load opens the stores.
func Load(options Options) (client *Client, err error) {
	client = &Client{options: options}
	if options.Trust != nil {
		if client.roots, err = options.Trust.authorities(); err != nil {
			return nil, fmt.Errorf("%s: %w", options.Trust.Name, err)
		}
	}
	if options.Key != nil {
		if client.identities, err = options.Key.identities(); err != nil {
			return nil, fmt.Errorf("%s: %w", options.Key.Name, err)
		}
	}
	return client, nil
}

// Config is for connections to host. If a server asks for a client certificate,
// asked is told what to suspect should it then hang up.
func (c *Client) Config(host string, asked func(suspicion string)) *tls.Config {
	config := &tls.Config{
		ServerName: host,
		MinVersion: tls.VersionTLS12,
		// Go's own check cannot verify a chain without the name, nor use a common name.
		InsecureSkipVerify: true,
		VerifyConnection:   func(state tls.ConnectionState) error { return c.verify(state.PeerCertificates, host) },
		GetClientCertificate: func(request *tls.CertificateRequestInfo) (*tls.Certificate, error) {
			identity, suspicion := c.choose(request)
			asked(suspicion)
			return identity, nil
		},
	}
	if c.options.OnlyTLS13 {
		config.MinVersion = tls.VersionTLS13
	}
	return config
}

func (c *Client) choose(request *tls.CertificateRequestInfo) (identity *tls.Certificate, suspicion string) {
	if len(c.identities) == 0 {
		return &tls.Certificate{}, "the broker wants a client certificate; set ssl.keystore.location in --command-config"
	}
	for i := range c.identities {
		if identity := &c.identities[i]; request.SupportsCertificate(identity) == nil {
			if end := identity.Leaf.NotAfter; time.Now().After(end) {
				return identity, fmt.Sprintf("the client certificate in %s expired on %s", c.options.Key.Name, end.Format(time.DateOnly))
			}
			return identity, "the broker did not accept the client certificate in " + c.options.Key.Name
		}
	}
	return &tls.Certificate{}, "the broker does not trust the issuer of the client certificate in " + c.options.Key.Name
}

// Untrusted is the error for a server whose certificate fails the check.
type Untrusted struct{ error }

func (c *Client) verify(chain []*x509.Certificate, host string) error {
	if len(chain) == 0 {
		return Untrusted{errors.New("TLS: the server sent no certificate")}
	}
	leaf, options := chain[0], x509.VerifyOptions{Roots: c.roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	if _, err := leaf.Verify(options); err != nil {
		return Untrusted{c.explain(leaf, err)}
	}
	if c.options.AnyHostName {
		return nil
	}
	named := *leaf
	if len(named.DNSNames) == 0 && net.ParseIP(host) == nil {
		named.DNSNames = []string{leaf.Subject.CommonName}
	}
	if named.VerifyHostname(host) != nil {
		return Untrusted{fmt.Errorf("TLS: wrong host name: the certificate is for %s, not %s; use a name that it has, with --connect-to for a tunnel", names(leaf), host)}
	}
	return nil
}

func (c *Client) explain(leaf *x509.Certificate, err error) error {
	if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); !unknown {
		return fmt.Errorf("TLS: %s", strings.TrimPrefix(err.Error(), "x509: "))
	}
	issuer := leaf.Issuer.String()
	switch {
	case leaf.SignatureAlgorithm == x509.SHA1WithRSA || leaf.SignatureAlgorithm == x509.ECDSAWithSHA1:
		return errors.New("TLS: the certificate is signed with SHA-1, which cannot be trusted; issue it again with SHA-256")
	case c.options.Trust == nil:
		return fmt.Errorf("TLS: unknown certificate authority %q; name a store that has it in ssl.truststore.location", issuer)
	}
	return fmt.Errorf("TLS: unknown certificate authority %q; it is not in %s", issuer, c.options.Trust.Name)
}

func names(leaf *x509.Certificate) string {
	const most = 5
	all := append([]string{}, leaf.DNSNames...)
	if len(all) == 0 {
		all = append(all, "CN="+leaf.Subject.CommonName)
	}
	for _, address := range leaf.IPAddresses {
		all = append(all, address.String())
	}
	if len(all) > most {
		all = append(all[:most], "...")
	}
	return strings.Join(all, ", ")
}

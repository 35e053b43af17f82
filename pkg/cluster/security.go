package cluster

import (
	"example.com/kafka-pipekit/pkg/cluster/internal/certs"
	"example.com/kafka-pipekit/pkg/cluster/internal/keeper"
	"example.com/kafka-pipekit/pkg/cluster/internal/login"
	"example.com/kafka-pipekit/pkg/cluster/internal/wire"
)

// Security is how a client proves itself. The zero value is plaintext.
type Security struct {
	TLS       *TLS
	SASL      *SASL
	ZooKeeper Digest
}

// The parts of Security.
type (
	TLS    = certs.Options
	Store  = certs.Store
	SASL   = login.Credentials
	OAuth  = login.OAuth
	Digest = keeper.Digest
)

// The SASL mechanisms.
const (
	Plain       = login.Plain
	SCRAM256    = login.SCRAM256
	SCRAM512    = login.SCRAM512
	OAuthBearer = login.OAuthBearer
)

func newDialer(config Config) (dialer *wire.Dialer, err error) {
	dialer = &wire.Dialer{ConnectTo: config.ConnectTo, Trace: config.Trace}
	if options := config.Security.TLS; options != nil {
		if dialer.TLS, err = certs.Load(*options); err != nil {
			return nil, err
		}
	}
	if credentials := config.Security.SASL; credentials != nil {
		if dialer.SASL, err = login.New(*credentials); err != nil {
			return nil, err
		}
	}
	return dialer, nil
}

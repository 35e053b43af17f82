// Package login holds the SASL mechanisms. No error holds a password or a token.
package login

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"
	"github.com/xdg-go/stringprep"
)

// The mechanisms.
const (
	Plain       = "PLAIN"
	SCRAM256    = "SCRAM-SHA-256"
	SCRAM512    = "SCRAM-SHA-512"
	OAuthBearer = "OAUTHBEARER"
)

// ErrRefused means that the credentials are wrong, so that no broker will take them.
var ErrRefused = errors.New("login refused")

// Credentials are a user's name and password, or an OAuth client's id and secret.
type Credentials struct {
	Mechanism string
	Name      string
	Secret    string
	OAuth     OAuth
}

// New makes the mechanism for every connection to share.
func New(credentials Credentials) (sasl.Mechanism, error) {
	switch credentials.Mechanism {
	case Plain:
		return plain.Mechanism{Username: credentials.Name, Password: credentials.Secret}, nil
	case SCRAM256:
		return newSCRAM(scram.SHA256, credentials)
	case SCRAM512:
		return newSCRAM(scram.SHA512, credentials)
	case OAuthBearer:
		return newBearer(credentials)
	}
	return nil, fmt.Errorf("the SASL mechanism %s is not supported", credentials.Mechanism)
}

func newSCRAM(algorithm scram.Algorithm, credentials Credentials) (sasl.Mechanism, error) {
	// The library normalises Unicode, which Kafka does not, and quotes the password if it cannot.
	for _, text := range []string{credentials.Name, credentials.Secret} {
		if prepared, err := stringprep.SASLprep.Prepare(text); err != nil || prepared != text {
			return nil, errors.New("the user name or password has a character that SCRAM forbids or alters, such as a control character or a no-break space")
		}
	}
	mechanism, err := scram.Mechanism(algorithm, credentials.Name, credentials.Secret)
	return &inTurn{Mechanism: mechanism}, err
}

// inTurn has connections compute their steps one at a time, so that the first
// derives the key and the others find it in the library's cache.
type inTurn struct {
	sasl.Mechanism
	turn sync.Mutex
}

func (m *inTurn) Start(ctx context.Context) (sasl.StateMachine, []byte, error) {
	steps, first, err := m.Mechanism.Start(ctx)
	return stepsInTurn{steps, &m.turn}, first, err
}

type stepsInTurn struct {
	steps sasl.StateMachine
	turn  *sync.Mutex
}

func (s stepsInTurn) Next(ctx context.Context, challenge []byte) (bool, []byte, error) {
	s.turn.Lock()
	defer s.turn.Unlock()
	return s.steps.Next(ctx, challenge)
}

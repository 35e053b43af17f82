package keeper

import (
	"context"
	"errors"
	"fmt"
	"path"

	"github.com/go-zookeeper/zk"
)

// ErrDenied is an ACL's refusal, which no retry cures.
var ErrDenied = errors.New("denied by an ACL")

// Digest is a user of ZooKeeper's digest scheme. The zero value is anonymous.
type Digest struct{ Username, Password string }

// logIn succeeds with any password: the server only compares it with each node's ACL.
func (s *Session) logIn(ctx context.Context) error {
	user := s.config.Digest
	if user.Username == "" {
		return nil
	}
	_, err := call(ctx, s, "/", func(string) (struct{}, error) {
		return struct{}{}, s.conn.AddAuth("digest", []byte(user.Username+":"+user.Password))
	})
	return err
}

// inheritedACL is the parent's ACL, which ZooKeeper itself does not hand down.
// With it a new node is no more open than its tree, and the brokers keep their rights.
func (s *Session) inheritedACL(fullPath string) ([]zk.ACL, error) {
	rules, _, err := s.conn.GetACL(path.Dir(fullPath))
	user := s.config.Digest
	for i, rule := range rules {
		// The server masks digests for all but a node's administrators.
		if rule.Scheme == "digest" && rule.ID == user.Username+":x" {
			rules[i] = zk.DigestACL(rule.Perms, user.Username, user.Password)[0]
		}
	}
	return rules, err
}

func (s *Session) explainDenial(err error) error {
	switch {
	case !errors.Is(err, zk.ErrNoAuth):
		return err
	case s.config.Digest.Username == "":
		return fmt.Errorf("%w; set zookeeper.digest.username and zookeeper.digest.password in --command-config", ErrDenied)
	}
	return fmt.Errorf("%w: zookeeper.digest.password is wrong, or the user %s has no right to it", ErrDenied, s.config.Digest.Username)
}

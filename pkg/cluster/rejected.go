package cluster

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
)

// Rejected reports whether a broker turned a config change down, so that it
// certainly was not made. After any other failure it may have been.
func Rejected(err error) bool {
	return errors.Is(err, ErrDenied) || errors.Is(err, kerr.PolicyViolation) ||
		errors.Is(err, kerr.InvalidConfig) || errors.Is(err, kerr.InvalidRequest)
}

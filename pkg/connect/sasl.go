package connect

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"example.com/kafka-pipekit/pkg/cluster"
)

const mechanisms = "PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER"

func (s settings) sasl(read storeReader) (*cluster.SASL, error) {
	key, mechanism := s.first("sasl.mechanism", "sasl.mechanisms")
	credentials := &cluster.SASL{Mechanism: strings.ToUpper(mechanism)}
	switch credentials.Mechanism {
	case cluster.Plain, cluster.SCRAM256, cluster.SCRAM512, cluster.OAuthBearer:
	case "":
		return nil, errors.New("sasl.mechanism is not set, and its default, GSSAPI (Kerberos), is not supported; use " + mechanisms)
	default:
		return nil, fmt.Errorf("%s %s is not supported; use %s", key, shown(mechanism), mechanisms)
	}
	for _, key := range []string{"sasl.client.callback.handler.class", "sasl.login.callback.handler.class", "sasl.oauthbearer.jwt.retriever.class"} {
		if class := s[key]; class != "" && !strings.HasPrefix(class, "org.apache.kafka.") {
			return nil, fmt.Errorf("%s %s is a Java plugin, which is not supported", key, shown(class))
		}
	}
	jaas := settings{}
	if text := s["sasl.jaas.config"]; text != "" {
		var err error
		if jaas, err = parseJAAS(text); err != nil {
			return nil, fmt.Errorf("sasl.jaas.config: %w", err)
		}
	}
	if credentials.Mechanism == cluster.OAuthBearer {
		return credentials, s.oauth(credentials, jaas, read)
	}
	if strings.EqualFold(jaas["tokenauth"], "true") {
		return nil, errors.New("sasl.jaas.config: delegation tokens (tokenauth) are not supported")
	}
	credentials.Name, credentials.Secret = cmp.Or(jaas["username"], s["sasl.username"]), cmp.Or(jaas["password"], s["sasl.password"])
	if credentials.Name == "" || credentials.Secret == "" {
		return nil, fmt.Errorf("%s needs a username and a password: in sasl.jaas.config, where a line that continues must end in a backslash with no space after it, or in sasl.username and sasl.password", credentials.Mechanism)
	}
	return credentials, nil
}

func (s settings) oauth(credentials *cluster.SASL, jaas settings, read storeReader) (err error) {
	const prefix = "sasl.oauthbearer."
	credentials.Name = cmp.Or(s.value(prefix+"client.credentials.client.id", prefix+"client.id"), jaas["clientId"])
	credentials.Secret = cmp.Or(s.value(prefix+"client.credentials.client.secret", prefix+"client.secret"), jaas["clientSecret"])
	if credentials.Name == "" || credentials.Secret == "" {
		return errors.New("OAUTHBEARER is supported with client credentials only; give clientId and clientSecret in sasl.jaas.config")
	}
	endpoint, err := url.Parse(s[prefix+"token.endpoint.url"])
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "https" && endpoint.Scheme != "http" {
		return errors.New("OAUTHBEARER needs an https or http URL in " + prefix + "token.endpoint.url")
	}
	credentials.OAuth = cluster.OAuth{
		TokenURL:     endpoint,
		Scope:        cmp.Or(s[prefix+"scope"], jaas["scope"]),
		EncodeHeader: strings.EqualFold(s[prefix+"header.urlencode"], "true"),
		Extensions:   map[string]string{},
	}
	for option, value := range jaas {
		if name, found := strings.CutPrefix(option, "extension_"); found {
			credentials.OAuth.Extensions[name] = value
		}
	}
	for pair := range strings.SplitSeq(s[prefix+"extensions"], ",") {
		if name, value, found := strings.Cut(strings.TrimSpace(pair), "="); found {
			credentials.OAuth.Extensions[name] = value
		}
	}
	// The endpoint has TLS settings of its own, which Java keeps among the JAAS options.
	jaas["ssl.ca.location"] = s["https.ca.location"]
	credentials.OAuth.TLS, err = jaas.tls(read)
	return err
}

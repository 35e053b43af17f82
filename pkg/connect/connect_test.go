package connect

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/kafka-pipekit/pkg/command"
)

func TestWhoNamesTheBrokers(t *testing.T) {
	file := clientFile{bootstrap: []string{"file:1"}}
	for _, test := range []struct {
		options           Options
		environment, want string
	}{
		{Options{bootstrap: "flag:1", commandConfig: "f"}, "env:1", "flag:1"},
		{Options{commandConfig: "f"}, "env:1", "file:1"},
		{Options{}, "env:1", "env:1"},
		{Options{}, "", "file:1"},
		{Options{zooKeeper: "zk:1", commandConfig: "f"}, "env:1", ""},
	} {
		t.Setenv("KAFKA_BOOTSTRAP_SERVER", test.environment)
		t.Setenv("KAFKA_COMMAND_CONFIG", "f")
		config, err := test.options.config(file, &command.Session{})
		if got := strings.Join(config.Bootstrap, ","); err != nil || got != test.want {
			t.Errorf("%+v: got %q, %v; want %q", test, got, err, test.want)
		}
		// Cron must reach the cluster that this run reached.
		if arguments := test.options.StandaloneArguments(); slices.Contains(arguments, "env:1") != (test.want == "env:1") {
			t.Errorf("%+v: arguments %q", test, arguments)
		}
	}
}

func TestRelativeStoreIsFoundFromAnotherDirectory(t *testing.T) {
	client := filepath.Join(t.TempDir(), "client.properties")
	write := func(path, text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write(client, "security.protocol=SSL\nssl.truststore.location=ca.pem")
	t.Chdir(t.TempDir())
	for _, store := range []string{filepath.Join(filepath.Dir(client), "ca.pem"), "ca.pem"} {
		write(store, store)
		if file, err := readClientFile(client); err != nil || string(file.security.TLS.Trust.Data) != store {
			t.Errorf("want the content of %s, got %+v, %v", store, file.security.TLS, err)
		}
	}
}

func TestAPipeIsNotRepeatedInAPrintedCommand(t *testing.T) {
	options := Options{bootstrap: "a:1", commandConfig: os.DevNull}
	if arguments := options.StandaloneArguments(); !slices.Contains(arguments, "YOUR-CLIENT.properties") {
		t.Errorf("got %q", arguments)
	}
}

func FuzzAddresses(f *testing.F) {
	for _, seed := range []string{"a:1,b:2", "SSL://[::1]:9093 a:1", "a:1=b:2,c:3=d:4", "a", ":1", "a:99999", "a:1=", "x://y://z:1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		addresses, _ := parseAddresses(text)
		tunnels, _ := parseTunnels(text)
		for advertised, actual := range tunnels {
			addresses = append(addresses, advertised, actual)
		}
		for _, address := range addresses {
			if again, err := parseAddress(address); err != nil || again != address {
				t.Errorf("%q gave %q, which reads as %q, %v", text, address, again, err)
			}
		}
	})
}

func TestCronKeepsToTheFilesBrokersBesideAnotherZooKeeper(t *testing.T) {
	t.Setenv("KAFKA_ZOOKEEPER", "other:2181")
	options := Options{commandConfig: "f"}
	if _, err := options.config(clientFile{bootstrap: []string{"file:1"}}, &command.Session{}); err != nil {
		t.Fatal(err)
	}
	if arguments := options.StandaloneArguments(); !slices.Equal(arguments[:2], []string{"--bootstrap-server", "file:1"}) {
		t.Errorf("got %q", arguments)
	}
}

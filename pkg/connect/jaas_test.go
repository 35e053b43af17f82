package connect

import (
	"strings"
	"testing"
)

func FuzzJAAS(f *testing.F) {
	for _, seed := range []string{"", "fake;pass #1", `a\b"c'`, `\`, "/* x", "// x\n", `x="\777" y='\`, "\xff\n"} {
		f.Add(seed)
	}
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`)
	f.Fuzz(func(t *testing.T, text string) {
		options, err := parseJAAS(`a.Module required password="` + escape.Replace(text) + `" next=1;`)
		if err != nil || options["password"] != text || options["next"] != "1" {
			t.Errorf("got %q, %v; want the password %q", options, err, text)
		}
		if _, err := parseJAAS(`a.Module required password="s3cr3t` + text + "s3cr3t"); err != nil && strings.Contains(err.Error(), "s3cr3t") {
			t.Errorf("the error quotes the text: %v", err)
		}
	})
}

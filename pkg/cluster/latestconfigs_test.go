package cluster

import "testing"

func TestDisputedBy(t *testing.T) {
	const key = "retention.ms"
	view := func(value string, source Source) map[Resource]Settings {
		return map[Resource]Settings{TopicResource("orders"): {key: {value, source}}}
	}
	stale, changed, otherDefault := view("1", SourceDefault), view("1", SourceOverride), view("2", SourceStatic)
	for name, test := range map[string]struct {
		asked    int
		answers  []map[Resource]Settings
		disputed bool
	}{
		"our broker lags":                  {3, []map[Resource]Settings{stale, changed, changed}, true},
		"it lags, and a witness is down":   {3, []map[Resource]Settings{nil, stale, changed}, true},
		"one of two lags":                  {2, []map[Resource]Settings{changed, stale}, true},
		"one witness differs":              {3, []map[Resource]Settings{changed, stale, stale}, false},
		"a witness hangs":                  {3, []map[Resource]Settings{stale, stale}, false},
		"no witness can read it":           {3, []map[Resource]Settings{nil, nil, nil}, false},
		"a lone broker":                    {1, []map[Resource]Settings{stale}, false},
		"only the inherited values differ": {2, []map[Resource]Settings{stale, otherDefault}, false},
	} {
		views := make(chan map[Resource]Settings, test.asked)
		for _, answer := range test.answers {
			views <- answer
		}
		if disputed := disputedBy(views, stale, []string{key}); (len(disputed) > 0) != test.disputed {
			t.Errorf("%s: disputed %v", name, disputed)
		}
	}
}

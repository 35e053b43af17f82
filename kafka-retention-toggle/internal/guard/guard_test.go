package guard

import (
	"errors"
	"flag"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"example.com/kafka-pipekit/pkg/cluster"
	"example.com/kafka-pipekit/pkg/groups"
)

const day = 24 * time.Hour

var now = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

func init() { _ = flag.Set("rapid.seed", "1") }

// search dates an offset in a log whose records have these ages.
func search(ages []time.Duration, offset int64, enough time.Duration) (age time.Duration, rounds int) {
	s := NewAgeSearch(offset, now, enough)
	for position, more := s.Next(); more; position, more = s.Next() {
		answer := cluster.Offset{Offset: cluster.NoOffset}
		if i := slices.IndexFunc(ages, func(age time.Duration) bool { return now.Add(-age).UnixMilli() >= int64(position) }); i >= 0 {
			answer = cluster.Offset{Offset: int64(i), Time: now.Add(-ages[i])}
		}
		s.Learn(answer)
		rounds++
	}
	return s.Age(), rounds
}

func millis(least, most time.Duration) *rapid.Generator[time.Duration] {
	return rapid.Map(rapid.Int64Range(least.Milliseconds(), most.Milliseconds()), func(n int64) time.Duration { return time.Duration(n) * time.Millisecond })
}

// Timestamps come in any order, and from the future.
func TestAgeIsNeverTooLowAndNearlyExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ages := rapid.SliceOfN(millis(-time.Hour, 900*day), 1, 60).Draw(t, "ages")
		offset := rapid.IntRange(0, len(ages)-1).Draw(t, "offset")
		want := max(0, slices.Min(ages[:offset+1]))
		if got, rounds := search(ages, int64(offset), 0); got < want || got-want > max(time.Second, got/50) || rounds > 14 {
			t.Fatalf("%s after %d rounds, want %s", got, rounds, want)
		}
		if _, rounds := search(ages, int64(offset), want); rounds != 1 {
			t.Fatalf("a reader that is near enough took %d rounds", rounds)
		}
	})
}

func TestUndatedRecordsAreNeverSafe(t *testing.T) {
	undated := now.Sub(time.UnixMilli(-1))
	if age, _ := search([]time.Duration{undated, time.Minute}, 0, 0); age != Forever {
		t.Errorf("age %s", age)
	}
}

func topicBehind(retention, age time.Duration) *Topic {
	return &Topic{Retention: retention, Partitions: []Partition{{End: 9, Age: age, Behind: []Reader{{Group: "spark", Committed: true}}}}}
}

func TestLoweringKeepsWhatIsUnreadUntilTheNextLook(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		duration := rapid.OneOf(millis(0, 10*time.Minute), millis(0, 30*day), rapid.Just(Forever))
		age := duration.Draw(t, "age")
		topic := topicBehind(duration.Draw(t, "retention"), age)
		wish := Wish{To: duration.Draw(t, "to"), Auto: rapid.Bool().Draw(t, "auto"), Watch: Watch{Unwatched: millis(0, day).Draw(t, "unwatched")}}
		d := DecideLower(topic, wish)
		if d.Verdict == Lower && (d.To >= topic.Retention || age > d.To-max(Lookahead(d.To), wish.Watch.Unwatched)) {
			t.Fatalf("%+v", d)
		}
		if safe := Rounded(d.Need.Retention); safe < topic.Retention && DecideLower(topic, Wish{To: safe, Watch: wish.Watch}).Verdict != Lower {
			t.Fatalf("the smallest safe value, %s, is refused", safe)
		}
	})
}

func TestVerdicts(t *testing.T) {
	with := func(topic *Topic, edit func(*Topic)) *Topic { edit(topic); return topic }
	unchecked := func(t *Topic) { t.Unchecked = errors.New("coordinator down") }
	running := Watch{Unwatched: 6 * time.Hour, Running: map[string]bool{"spark": true}}
	for name, c := range map[string]struct {
		topic *Topic
		wish  Wish
		want  Verdict
	}{
		"safe":                   {topicBehind(day, time.Minute), Wish{To: time.Hour}, Lower},
		"from infinite":          {topicBehind(FromMillis(-1), 0), Wish{To: 900 * day}, Lower},
		"from the largest long":  {topicBehind(FromMillis(1<<63-1), 0), Wish{To: day}, Lower},
		"never raises":           {topicBehind(time.Hour, day), Wish{To: day}, Unchanged},
		"behind":                 {topicBehind(day, 59*time.Minute), Wish{To: time.Hour}, Unsafe},
		"loss accepted":          {topicBehind(day, day), Wish{To: 0, AcceptLoss: true}, Lower},
		"check failed":           {with(topicBehind(day, 0), unchecked), Wish{To: time.Hour}, Unsafe},
		"never checked":          {&Topic{Retention: day}, Wish{To: time.Hour}, Unsafe},
		"auto without a check":   {with(topicBehind(day, 0), unchecked), Wish{Auto: true, AcceptLoss: true}, Unsafe},
		"auto without room":      {topicBehind(day, 23*time.Hour), Wish{Auto: true}, Unsafe},
		"a rerun":                {with(topicBehind(time.Hour, 0), func(t *Topic) { t.Temporary = true }), Wish{To: time.Hour}, Keep},
		"detached, keeping up":   {topicBehind(day, time.Second), Wish{To: time.Hour, Watch: running}, Lower},
		"detached, falling back": {topicBehind(day, 20*time.Minute), Wish{To: time.Hour, Watch: running}, Unsafe},
		"detached, stopped":      {topicBehind(day, time.Second), Wish{To: time.Hour, Watch: Watch{Unwatched: 6 * time.Hour}}, Unsafe},
	} {
		if d := DecideLower(c.topic, c.wish); d.Verdict != c.want {
			t.Errorf("%s: %s (%s), want %s", name, d.Verdict, d.Reason, c.want)
		}
	}
}

func TestExemptTopics(t *testing.T) {
	for _, c := range []struct{ name, key, value, reason string }{
		{"__transaction_state", "", "", "internal"},
		{"table", "cleanup.policy", "delete,compact", "compacted"},
		{"archive", "remote.storage.enable", "true", "tiered"},
	} {
		topic, err := NewTopic(cluster.Topic{Name: c.name, Internal: c.reason == "internal"}, cluster.Settings{"retention.ms": {Value: "-1"}, c.key: {Value: c.value}})
		if d := DecideLower(topic, Wish{To: day, AcceptLoss: true}); err != nil || d.Verdict != Exempt || !strings.Contains(d.Reason, c.reason) {
			t.Errorf("%s: %+v, %v", c.name, d, err)
		}
		if d := DecideSet(topic, Wish{To: day}, false); d.Verdict == Set {
			t.Errorf("set lowers %s", c.name)
		}
	}
}

func TestAMissingCommitIsNeverZeroLag(t *testing.T) {
	at := func(offset int64) []groups.Position { return []groups.Position{{Group: "a", Offset: offset}} }
	for name, c := range map[string]struct{ got, want []Reader }{
		"nobody":             {Behind(5, 9, nil, nil), []Reader{{Offset: 5}}},
		"empty log":          {Behind(9, 9, nil, []string{"a"}), nil},
		"caught up":          {Behind(5, 9, at(9), []string{"a"}), nil},
		"reads the others":   {Behind(5, 9, at(7), []string{"a", "b"}), []Reader{{"b", 5, false}, {"a", 7, true}}},
		"already overtaken":  {Behind(5, 9, at(2), []string{"a"}), []Reader{{"a", 5, true}}},
		"after a truncation": {Behind(5, 9, at(12), []string{"a"}), []Reader{{"a", 5, true}}},
	} {
		if !slices.Equal(c.got, c.want) {
			t.Errorf("%s: %v, want %v", name, c.got, c.want)
		}
	}
}

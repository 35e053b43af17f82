package guard

import (
	"time"
)

// Verdict is what becomes of a topic.
type Verdict string

// The verdicts. Only Unsafe leaves work undone.
const (
	Lower     Verdict = "lower"
	Keep      Verdict = "already lowered" // by a run whose original still stands
	Set       Verdict = "set"
	Unchanged Verdict = "unchanged"
	Exempt    Verdict = "exempt"
	Unsafe    Verdict = "unsafe"
)

// Wish is what the operator asks for.
type Wish struct {
	To         time.Duration
	Auto       bool // the smallest safe value, with a margin, in place of To
	AcceptLoss bool
	Watch      Watch
}

// Decision is a verdict, with the retention that it is about.
type Decision struct {
	*Topic
	Verdict Verdict
	To      time.Duration
	Reason  string // why the topic is left alone, or which loss was accepted
	Need    Need
}

// DecideLower never raises a retention.
func DecideLower(t *Topic, wish Wish) Decision {
	d := Decision{Topic: t, To: wish.To, Need: t.Need(wish.Watch)}
	if wish.Auto {
		d.To = WithMargin(d.Need.Retention)
	}
	switch {
	case t.Exempt != "":
		d.Verdict, d.To, d.Reason = Exempt, t.Retention, t.Exempt
	case wish.Auto && t.Unchecked != nil: // there is no value to accept the risk of
		d.Verdict, d.To, d.Reason = Unsafe, t.Retention, d.danger()
	case d.To < t.Retention:
		d.judge(Lower, wish.AcceptLoss)
	case t.Temporary:
		d.To = t.Retention
		d.judge(Keep, wish.AcceptLoss)
	case wish.Auto && t.Retention > WithMargin(covering(0)):
		d.Verdict, d.To, d.Reason = Unsafe, t.Retention, "no lower value leaves a margin: "+d.Need.String()
	default:
		d.Verdict, d.To, d.Reason = Unchanged, t.Retention, "its retention is that low already"
	}
	return d
}

// DecideSet is for a permanent value; already says that the topic has it.
func DecideSet(t *Topic, wish Wish, already bool) Decision {
	d := Decision{Topic: t, Verdict: Set, To: wish.To, Need: t.Need(wish.Watch)}
	switch {
	case already:
		d.Verdict = Unchanged
	case t.Internal:
		d.Verdict, d.Reason = Exempt, t.Exempt
	case d.To < t.Retention:
		d.judge(Set, wish.AcceptLoss)
	}
	return d
}

func (d *Decision) judge(verdict Verdict, acceptLoss bool) {
	if d.Verdict, d.Reason = verdict, d.danger(); d.Reason != "" && !acceptLoss {
		d.Verdict = Unsafe
	}
}

// danger is empty only if To is known to be safe.
func (d *Decision) danger() string {
	switch {
	case d.Exempt != "":
		return d.Exempt
	case d.Unchecked != nil:
		return "its readers could not be checked: " + d.Unchecked.Error()
	case d.Partitions == nil:
		return "its readers were not checked"
	case d.To < d.Need.Retention:
		return d.Need.String()
	}
	return ""
}

package assign

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
)

const exceptionName = `([a-z]\w*\.)+\w*(Exception|Error)\b`

// failure matches what the stock scripts, kcat, Java and the shell print when
// a command fails or is stopped. Such output is never complete.
var failure = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(Error\b|ERROR\b|error:|% ERROR|\[[^\]]*\] ERROR |Exception in thread|Caused by: |` +
		exceptionName + `|Partitions reassignment failed|Failed to |Cannot execute|` +
		`There is an existing|Missing required argument|command terminated with exit code|` +
		`\^C|Killed\b|Terminated\b|Segmentation fault|Aborted\b|Hangup\b|client_loop: |packet_write_\w+: |ssh: |Timeout, server )|` +
		`: command not found$|: line \d+: +\d+ (Killed|Terminated|Aborted|Hangup|Segmentation fault|Bus error)|` +
		`(?i:closed by remote host|broken pipe|connection (reset|timed out|closed by)|no space left on device)`)
})

// stackTrace matches the lines that Java logs after a message about an exception.
var stackTrace = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(` + exceptionName + `|at |Caused by: |\.\.\. \d+ more$)`)
})

// omission matches what a pager or a person leaves in place of lines.
var omission = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^([\[(<]? ?(\.{3,}|…|snip|truncated) ?[\])>]?$|--More--)|` +
		`^[\[(<.… +-]*(\d[\d,]* (more |additional )?(lines?|rows?|bytes|characters)\b|(\w+ ){0,3}(truncated|omitted)\b)`)
})

// addProse takes a line that is not data, and returns how much of it that was.
// A line that looks like a piece of data is an error: ignoring it would shorten the plan.
func (t *transcript) addProse(line passage) (length int, err error) {
	text := strings.TrimSpace(line.text)
	for _, known := range []string{currentHeading, proposalHeading, rollbackAdvice} {
		if strings.HasPrefix(text, known) {
			if _, seen := t.headings[known]; seen {
				return 0, fmt.Errorf("line %d starts the output of a second run of kafka-reassign-partitions; keep one run", line.line)
			}
			t.headings[known] = heading{line.line, len(t.documents)}
			return strings.Index(line.text, known) + len(known), nil
		}
	}
	cause := ""
	start := text[:min(len(text), 500)]
	t.inWarning = strings.Contains(start, "] WARN ") || t.inWarning && stackTrace().MatchString(start)
	switch t.proseLines++; {
	case t.proseLines > maxProseLines:
		cause = fmt.Sprintf("is past the limit of %d lines that are not part of an assignment", maxProseLines)
	case t.inWarning || strings.HasPrefix(text, "ERROR StatusLogger"): // The command went on.
	case failure().MatchString(start):
		cause = "is an error message, so the command that printed the input did not finish"
	case omission().MatchString(text):
		cause = "shows that lines were left out"
	case strings.HasPrefix(text, "Successfully started"): // Kafka 0.8 repeats the target here.
	case strings.HasPrefix(text, "Metadata for "):
		cause = "starts kcat's listing for people; run kcat -L -J"
	case looksLikeCommand(text):
	case containsAny(text, `"topic"`, `"partition`, `"replicas"`) || text != "" && strings.ContainsAny(text[:1], ",]}"):
		cause = `is a piece of JSON outside {"partitions":[...]}; a bracket is misplaced, or the start is cut off`
	case containsAny(text, "Partition:", "PartitionCount:", "Leader:", "Replicas:", "Isr:") || strings.Contains(text, "isr: ") && strings.Contains(text, "replicas: "):
		cause = `is a piece of a topic description that does not start with "Topic:"; it was wrapped, cut or prefixed`
	}
	if cause != "" {
		return 0, fmt.Errorf("line %d %s: %s", line.line, cause, excerpt(text, 300))
	}
	if t.prose.text == "" {
		t.prose = passage{text, line.line}
	}
	return len(line.text), nil
}

// looksLikeCommand recognises an echoed command line, which may quote anything.
func looksLikeCommand(line string) bool {
	return containsAny(line, " --describe", " --generate", " --execute", "grep ", "jq ")
}

func containsAny(text string, parts ...string) bool {
	for _, part := range parts {
		if strings.Contains(text, part) {
			return true
		}
	}
	return false
}

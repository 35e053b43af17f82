package command

import (
	"fmt"
	"strings"
)

func (t Tool) manPage() string {
	var out strings.Builder
	fmt.Fprintf(&out, ".TH %s 1 \"\" \"kafka-pipekit %s\" \"kafka-pipekit\"\n.nh\n.ad l\n", roff(strings.ToUpper(t.Name)), Version)
	fmt.Fprintf(&out, ".SH NAME\n%s \\- %s\n.SH SYNOPSIS\n", roff(t.Name), roff(t.Summary))
	t.writeManBody(&out, t.Name, ".SH DESCRIPTION", ".SH OPTIONS", ".SH EXAMPLES")
	for _, sub := range t.Commands {
		fmt.Fprintf(&out, ".SH %s\n", roff(strings.ToUpper(sub.Name)))
		sub.Description = sub.Summary + "\n\n" + sub.Description
		sub.writeManBody(&out, t.Name+" "+sub.Name, ".PP", ".SS Options", ".SS Examples")
	}
	fmt.Fprintf(&out, ".SH EXIT STATUS\n%s\n", exitCodes)
	return out.String()
}

func (t Tool) writeManBody(out *strings.Builder, name, description, options, examples string) {
	for _, form := range t.Synopsis {
		fmt.Fprintf(out, "\\fB%s\\fR %s\n.br\n", roff(name), roff(form))
	}
	out.WriteString(description + "\n")
	for i, paragraph := range paragraphs(t.Description) {
		if i > 0 {
			out.WriteString(".PP\n")
		}
		out.WriteString(roff(paragraph) + "\n")
	}
	out.WriteString(options + "\n")
	for _, flag := range t.shownFlags() {
		fmt.Fprintf(out, ".TP\n\\fB%s\\fR \\fI%s\\fR\n%s\n", roff("--"+flag.Name), roff(flag.Placeholder), roff(flag.Usage))
	}
	if t.Examples != "" {
		fmt.Fprintf(out, "%s\n.nf\n%s\n.fi\n", examples, roff(strings.TrimSpace(t.Examples)))
	}
}

// roff escapes text so that it prints, and can be pasted, as it was written.
func roff(text string) string {
	return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "\n", "\n\\&").Replace(text)
}

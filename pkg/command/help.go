package command

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
)

// builtins are the flags that every tool answers without running.
type builtins struct {
	help, version bool
	generate      string
}

func (t Tool) allFlags(inputFile *string, asked *builtins) []Flag {
	flags := slices.Clone(t.Flags)
	if t.TakesInput {
		flags = append(flags, Text(inputFile, "reassignment-json-file", "FILE", "the input, spelled as for the stock script"))
	}
	generate := Choice(&asked.generate, "print-support-file", "print the man page or a shell's completion", "man", "bash", "zsh", "fish")
	generate.hidden = true
	return append(flags, Switch(&asked.help, "help", "print this help"), Switch(&asked.version, "version", "print the version"), generate)
}

// shownFlags are the flags of t as help lists them, whether or not it has run.
func (t Tool) shownFlags() []Flag {
	flags := t.Flags
	if _, complete := t.flag("help"); !complete {
		flags = t.allFlags(new(string), new(builtins))
	}
	return slices.DeleteFunc(slices.Clone(flags), func(f Flag) bool { return f.hidden })
}

func (b builtins) answer(t Tool, session *Session) (answered bool, err error) {
	var text string
	switch {
	case b.help:
		text = t.help(session)
	case b.version:
		text = session.tool + " " + Version + "\n"
	case b.generate == "man":
		text = t.manPage()
	case b.generate == "bash":
		text = t.bashCompletion()
	case b.generate == "zsh":
		text = t.zshCompletion()
	case b.generate == "fish":
		text = t.fishCompletion()
	default:
		return false, nil
	}
	_, err = os.Stdout.WriteString(text)
	return true, err
}

func (t Tool) help(session *Session) string {
	var out strings.Builder
	name := session.commandName()
	fmt.Fprintf(&out, "%s\n\nUsage:\n", Wrap(name+": "+t.Summary, ""))
	for _, form := range t.Synopsis {
		fmt.Fprintf(&out, "  %s\n", strings.TrimSpace(Wrap(name+" "+form, "      ")))
	}
	if t.Description != "" {
		fmt.Fprintf(&out, "\n%s\n", Wrap(strings.Join(paragraphs(t.Description), "\n\n"), ""))
	}
	if len(t.Commands) > 0 {
		out.WriteString("\nCommands, each with its own --help:\n")
		for _, sub := range t.Commands {
			out.WriteString(helpEntry(sub.Name, sub.Summary))
		}
	}
	out.WriteString("\nFlags:\n")
	for _, flag := range t.shownFlags() {
		out.WriteString(helpEntry(strings.TrimSpace("--"+flag.Name+" "+flag.Placeholder), flag.Usage))
	}
	if t.Examples != "" {
		out.WriteString("\nExamples:\n")
		for line := range strings.SplitSeq(session.respell(strings.TrimSpace(t.Examples)), "\n") {
			out.WriteString(strings.TrimRight("  "+line, " ") + "\n")
		}
	}
	fmt.Fprintf(&out, "\n%s\n", exitCodes)
	return out.String()
}

const exitCodes = "Exit codes: 0 done, 1 failed or refused, 2 wrong usage, 3 work remains."

func paragraphs(text string) []string {
	var list []string
	for paragraph := range strings.SplitSeq(strings.TrimSpace(text), "\n\n") {
		list = append(list, strings.Join(strings.Fields(paragraph), " "))
	}
	return list
}

func helpEntry(label, usage string) string {
	const column = 28
	label = "  " + label
	text := Wrap(usage, strings.Repeat(" ", column))
	if len(label) > column-2 || len(text) < column {
		return label + "\n" + text + "\n"
	}
	return label + text[len(label):] + "\n"
}

// respell names the tools in text the way this run was called.
func (s *Session) respell(text string) string {
	tools := regexp.MustCompile(`kafka-(assign-gen|assign-apply|swap-plan|retention-toggle|elect|unclean-fix|group-fix)\b`)
	return tools.ReplaceAllStringFunc(text, func(tool string) string { return s.Command(tool) })
}

package command

import (
	"fmt"
	"strings"
)

// Completions are static scripts: the flag library's dynamic ones run the
// program, which can run its real action.

func (f Flag) choices() []string {
	if strings.Contains(f.Placeholder, "|") {
		return strings.Split(f.Placeholder, "|")
	}
	return nil
}

func (t Tool) bashCompletion() string {
	var out strings.Builder
	function := "_" + strings.ReplaceAll(t.Name, "-", "_")
	fmt.Fprintf(&out, "%s() {\n  local words word=${COMP_WORDS[COMP_CWORD]}\n  case $COMP_CWORD:${COMP_WORDS[1]} in\n", function)
	for _, sub := range t.Commands {
		fmt.Fprintf(&out, "  [2-9]:%[1]s | ??:%[1]s)\n%s", sub.Name, sub.bashWords())
	}
	fmt.Fprintf(&out, "  *)\n%s  esac\n", t.bashWords())
	fmt.Fprintf(&out, "  COMPREPLY=($(compgen -W \"$words\" -- \"$word\"))\n}\ncomplete -o default -F %s %s\n", function, t.Name)
	return out.String()
}

func (t Tool) bashWords() string {
	var out strings.Builder
	words := t.commandNames()
	out.WriteString("    case ${COMP_WORDS[COMP_CWORD-1]} in\n")
	for _, flag := range t.shownFlags() {
		words = append(words, "--"+flag.Name)
		if !flag.isSwitch() {
			fmt.Fprintf(&out, "    --%s) words=%s ;;\n", flag.Name, Quote(strings.Join(flag.choices(), " ")))
		}
	}
	fmt.Fprintf(&out, "    *) words=%s ;;\n    esac ;;\n", Quote(strings.Join(words, " ")))
	return out.String()
}

func (t Tool) zshCompletion() string {
	var out strings.Builder
	fmt.Fprintf(&out, "#compdef %s\ncase $((CURRENT > 2)):$words[2] in\n", t.Name)
	for _, sub := range t.Commands {
		fmt.Fprintf(&out, "1:%s)\n  shift words; (( CURRENT-- ))\n%s", sub.Name, sub.zshArguments())
	}
	fmt.Fprintf(&out, "*)\n%sesac\n", t.zshArguments())
	return out.String()
}

func (t Tool) zshArguments() string {
	escape := strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, ":", `\:`).Replace
	specs := []string{"  _arguments"}
	for _, flag := range t.shownFlags() {
		spec := "--" + flag.Name
		if !flag.isSwitch() {
			spec += "=" // the value follows it or is the next word
		}
		spec += "[" + escape(flag.Usage) + "]"
		if flag.Repeatable {
			spec = "*" + spec
		}
		switch {
		case flag.takesPath():
			spec += ":path:_files"
		case flag.choices() != nil:
			spec += ":value:(" + strings.Join(flag.choices(), " ") + ")"
		case !flag.isSwitch():
			spec += ":" + escape(flag.Placeholder) + ": "
		}
		specs = append(specs, Quote(spec))
	}
	if len(t.Commands) > 0 {
		specs = append(specs, Quote("1:command:("+strings.Join(t.commandNames(), " ")+")"))
	} else if t.TakesInput {
		specs = append(specs, "1:input:_files")
	}
	return strings.Join(specs, " \\\n    ") + " ;;\n"
}

func (t Tool) fishCompletion() string {
	var out strings.Builder
	complete := "complete -c " + t.Name
	t.writeFishFlags(&out, complete)
	for _, sub := range t.Commands {
		fmt.Fprintf(&out, "%s -n __fish_use_subcommand -f -a %s -d %s\n", complete, sub.Name, Quote(sub.Summary))
		sub.writeFishFlags(&out, complete+" -n '__fish_seen_subcommand_from "+sub.Name+"'")
	}
	return out.String()
}

func (t Tool) writeFishFlags(out *strings.Builder, complete string) {
	for _, flag := range t.shownFlags() {
		fmt.Fprintf(out, "%s -l %s -d %s", complete, flag.Name, Quote(flag.Usage))
		switch {
		case flag.takesPath():
			out.WriteString(" -r")
		case !flag.isSwitch():
			out.WriteString(" -x -a " + Quote(strings.Join(flag.choices(), " ")))
		}
		out.WriteString("\n")
	}
}

package command

import (
	"slices"
	"strings"

	"github.com/xrash/smetrics"
)

// separate splits the arguments into flags and operands. The flag parser stops
// at the first operand, so "plan.json --dry-run" would otherwise run for real.
func (t Tool) separate(arguments []string) (options, operands []string, err error) {
	for i := 0; i < len(arguments); i++ {
		argument := arguments[i]
		if argument == "--" {
			return options, append(operands, arguments[i+1:]...), nil
		}
		if argument == "-" || !strings.HasPrefix(argument, "-") {
			operands = append(operands, argument)
			continue
		}
		name, value, hasValue := strings.Cut(strings.TrimLeft(argument, "-"), "=")
		if name == "h" {
			name = "help"
		}
		flag, known := t.flag(name)
		if !known {
			return nil, nil, t.unknownFlag(name)
		}
		switch {
		case hasValue:
		case flag.isSwitch():
			if i+1 < len(arguments) && (arguments[i+1] == "true" || arguments[i+1] == "false") {
				return nil, nil, Usagef("--%s takes no value; give it or leave it out", name)
			}
			value = "true"
		case i+1 == len(arguments) || strings.HasPrefix(arguments[i+1], "--"):
			return nil, nil, Usagef("--%s needs a value (%s)", name, flag.Placeholder)
		default:
			i++
			value = arguments[i]
		}
		options = append(options, "--"+name+"="+value)
	}
	return options, operands, nil
}

func (t Tool) flag(name string) (Flag, bool) {
	i := slices.IndexFunc(t.Flags, func(f Flag) bool { return f.Name == name })
	if i < 0 {
		return Flag{}, false
	}
	return t.Flags[i], true
}

func (t Tool) unknownFlag(name string) error {
	if len(t.Commands) > 0 {
		return t.needsCommand()
	}
	closest, best := "", 0.85
	for _, flag := range t.Flags {
		if likeness := smetrics.JaroWinkler(name, flag.Name, 0.7, 4); likeness > best && !flag.hidden {
			closest, best = flag.Name, likeness
		}
	}
	if closest == "" {
		return Usagef("unknown flag --%s", name)
	}
	return Usagef("unknown flag --%s; did you mean --%s?", name, closest)
}

func (t Tool) needsCommand() error {
	return Usagef("the first argument must be a command: %s", strings.Join(t.commandNames(), ", "))
}

func (t Tool) commandNames() []string {
	var names []string
	for _, sub := range t.Commands {
		names = append(names, sub.Name)
	}
	return names
}

func (t Tool) takeOperands(session *Session, operands []string) error {
	switch {
	case len(t.Commands) > 0:
		return t.needsCommand()
	case len(operands) == 0:
		return nil
	case !t.TakesInput:
		return Usagef("unexpected argument %q", operands[0])
	case len(operands) > 1:
		return Usagef("one input file at most, but got %q and %q", operands[0], operands[1])
	case session.inputFile != "":
		return Usagef("one input file at most, but got %q and %q", session.inputFile, operands[0])
	case operands[0] == "":
		return Usagef("the input file's name is empty")
	}
	session.inputFile = operands[0]
	return nil
}

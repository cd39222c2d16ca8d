package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A rule judges the arguments of one program.
type rule func(j *judge, name string, args []string) error

// usage is a program's arguments, sorted.
type usage struct {
	name     string
	options  map[string][]string
	operands []string
}

func (u usage) has(options ...string) bool {
	return slices.ContainsFunc(options, func(option string) bool { return u.options[option] != nil })
}

// What an option takes, written after its name in a list of options.
const (
	takesNothing  = ' '
	takesText     = '='
	takesInput    = '<'
	takesOutput   = '>'
	takesAttached = '?' // text that may be left out, and so must be in the same word
	refused       = '!'
)

// accepting makes a rule from a program's harmless options and a judge of its operands.
// In the list, "-ab" stands for -a and -b, "-n=" and "--file<" take a value as
// the constants above say, and "-#" stands for a count such as -5.
// With "*" in the list, every other option is harmless too, but for those marked "!".
func accepting(list string, operands func(*judge, usage) error) rule {
	return func(j *judge, name string, args []string) error {
		u, err := j.sortArguments(name, parseOptions(list), args)
		if err != nil {
			return err
		}
		if err := operands(j, u); err != nil {
			return err
		}
		j.allow(reading, "%s changes nothing", show(name))
		return nil
	}
}

func parseOptions(list string) map[string]byte {
	known := map[string]byte{}
	for entry := range strings.FieldsSeq(list) {
		names := strings.TrimRight(entry, "=<>?!")
		takes := (entry + string(takesNothing))[len(names)]
		if names == "*" || strings.HasPrefix(names, "--") {
			known[names] = takes
			continue
		}
		for _, letter := range names[1:] {
			known["-"+string(letter)] = takes
		}
	}
	return known
}

// sortArguments reads arguments as getopt does, and judges the options among them.
func (j *judge) sortArguments(name string, known map[string]byte, args []string) (usage, error) {
	u := usage{name: name, options: map[string][]string{}}
	if strings.Contains(strings.Join(args, ""), unknownWords) {
		return u, notYetKnown(name)
	}
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		switch {
		case arg == "--":
			u.operands = append(u.operands, args...)
			return u, nil
		case strings.HasPrefix(arg, unknown) && !allHarmless(known):
			return u, notYetKnown(name)
		case arg == "-", !strings.HasPrefix(arg, "-"):
			u.operands = append(u.operands, arg)
			continue
		case isNumber(arg[1:]) && known["-#"] != 0:
			continue
		}
		option, value, attached := strings.Cut(arg, "=")
		if !strings.HasPrefix(arg, "--") {
			// Each letter is an option, up to one that takes the rest as its value.
			for option, value = arg[:2], arg[2:]; taken(known, option) == takesNothing && value != ""; option, value = "-"+value[:1], value[1:] {
				u.options[option] = []string{""}
			}
			attached = value != ""
		}
		takes := taken(known, option)
		if takes == takesNothing && known[option] == 0 && value != "" {
			takes = takesInput // We do not know this option, so its value may be a file.
		}
		if !attached && len(args) > 0 && (takes == takesText || takes == takesInput || takes == takesOutput) {
			value, args = args[0], args[1:]
		}
		if err := j.option(name, option, takes, value); err != nil {
			return u, err
		}
		u.options[option] = append(u.options[option], value)
	}
	return u, nil
}

// taken says what an option takes. A long one may be cut short.
func taken(known map[string]byte, option string) byte {
	if known[option] != 0 || known["*"] == 0 {
		return known[option]
	}
	for name, takes := range known {
		if len(option) > len("--") && strings.HasPrefix(name, option) && (takes == refused || takes == takesOutput) {
			return refused
		}
	}
	return takesNothing
}

// allHarmless reports whether a word that is not known yet could do no harm as an option.
func allHarmless(known map[string]byte) bool {
	takes := slices.Collect(maps.Values(known))
	return known["*"] != 0 && !slices.Contains(takes, refused) && !slices.Contains(takes, takesOutput)
}

func (j *judge) option(name, option string, takes byte, value string) error {
	switch {
	case takes == 0, takes == refused, takes == takesNothing && value != "":
		return fmt.Errorf("the option %s of %s is not known to be harmless", show(option), name)
	case takes == takesInput && value != "-":
		return j.read(value)
	case takes == takesOutput:
		return j.output(value)
	}
	return nil
}

func notYetKnown(name string) error {
	return fmt.Errorf("an argument of %s is not known until the command runs", name)
}

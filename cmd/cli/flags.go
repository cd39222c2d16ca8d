package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"fanout/internal/fault"
	"fanout/internal/settings"
	"fanout/orchestrate/plan"
)

// flagsFirst moves a command's flags in front of its arguments, since the parser stops at the first argument and git does not.
func flagsFirst(commands []*cli.Command, args []string) []string {
	if len(args) == 0 {
		return args
	}
	found := slices.IndexFunc(commands, func(command *cli.Command) bool { return command.HasName(args[0]) })
	if found < 0 {
		return args
	}
	command, rest := commands[found], args[1:]
	if len(rest) > 0 && slices.ContainsFunc(command.Subcommands, func(sub *cli.Command) bool { return sub.HasName(rest[0]) }) {
		return append(args[:1:1], flagsFirst(command.Subcommands, rest)...)
	}
	flags, operands := []string{args[0]}, []string{"--"}
	for i := 0; i < len(rest); i++ {
		name, _, hasValue := strings.Cut(strings.TrimLeft(rest[i], "-"), "=")
		known := slices.IndexFunc(command.Flags, func(flag cli.Flag) bool { return slices.Contains(flag.Names(), name) })
		isText := known < 0 && name != "h" && name != "help" && (name == "" || strings.ContainsAny(name, " \t\n") || takesText(command))
		switch {
		case rest[i] == "--":
			return slices.Concat(flags, operands, rest[i+1:])
		case !strings.HasPrefix(rest[i], "-") || isText:
			operands = append(operands, rest[i])
		case known < 0 && (name == "h" || name == "help"):
			return []string{args[0], "--help"}
		case known >= 0 && !hasValue && command.Flags[known].(cli.DocGenerationFlag).TakesValue():
			i++
			if i == len(rest) {
				return append(flags, rest[i-1])
			}
			flags = append(flags, rest[i-1], rest[i])
		default:
			flags = append(flags, rest[i])
		}
	}
	return append(flags, operands...)
}

// takesText reports whether a command ends in free text, in which a word may well start with a dash.
func takesText(command *cli.Command) bool {
	return slices.ContainsFunc([]string{"TEXT", "SUMMARY", "REASON", "QUESTION", "COMMAND"}, func(name string) bool {
		return strings.Contains(command.ArgsUsage, name) && command.Name != "retry"
	})
}

func boolFlag(name, usage string) cli.Flag {
	return &cli.BoolFlag{Name: name, Usage: usage, DisableDefaultText: true}
}

func jsonFlag() cli.Flag { return boolFlag("json", "print the result as JSON") }

func detachFlag() cli.Flag { return boolFlag("detach", "return at once, and leave the work running") }

// settingFlags returns the flags of the named settings, or of all.
func settingFlags(names ...string) (flags []cli.Flag) {
	for _, key := range settings.Keys() {
		if len(names) > 0 && !slices.Contains(names, key.Name) {
			continue
		}
		var aliases []string
		if dashed := strings.ReplaceAll(key.Name, "_", "-"); dashed != key.Name {
			aliases = []string{dashed}
		} else if key.Name == "jobs" {
			aliases = []string{"j"}
		}
		switch {
		case key.Bool:
			flags = append(flags, boolFlag(key.Name, key.Usage))
		case key.List:
			flags = append(flags, &cli.StringSliceFlag{Name: key.Name, Usage: key.Usage, KeepSpace: true})
		default:
			flags = append(flags, &cli.StringFlag{Name: key.Name, Aliases: aliases, Usage: key.Usage})
		}
	}
	return flags
}

// flagLayer returns the settings that were given as flags.
func flagLayer(c *cli.Context) (layer settings.Layer, err error) {
	for _, key := range settings.Keys() {
		if !c.IsSet(key.Name) {
			continue
		}
		values := []string{c.String(key.Name)}
		if key.List {
			values = c.StringSlice(key.Name)
		}
		for _, value := range values {
			if err := layer.Set(key.Name, value); err != nil {
				return layer, fault.Input(err)
			}
		}
	}
	return layer, nil
}

// taskFlags are the keys of a plan's task.
func taskFlags() []cli.Flag {
	list := func(name, usage string) cli.Flag {
		return &cli.StringSliceFlag{Name: name, Usage: usage, KeepSpace: true}
	}
	return []cli.Flag{
		&cli.StringFlag{Name: "id", Usage: "the task's name (default: its first words)"},
		list("after", "a task whose work it starts from"),
		list("check", "a command that must pass before it counts as done"),
		list("paths", "what it may change, in gitignore syntax"),
		list("acceptance", "a criterion for its brief, and for its reviewer"),
		list("attach", "a file for its worker"),
		boolFlag("read-only", "let none of its changes land"),
		&cli.StringFlag{Name: "gem", Usage: "another project for it to work in"},
		&cli.StringFlag{Name: "host", Usage: "the host that it runs on"},
	}
}

// givenTaskFlags returns those of them that were given.
func givenTaskFlags(c *cli.Context) (given []plan.Flag) {
	keys := map[string]string{"check": "checks", "read-only": "read_only"}
	for _, flag := range taskFlags() {
		name := flag.Names()[0]
		if !c.IsSet(name) {
			continue
		}
		value := c.Value(name)
		if _, isList := flag.(*cli.StringSliceFlag); isList {
			var items []any
			for _, item := range c.StringSlice(name) {
				items = append(items, item)
			}
			value = items
		}
		given = append(given, plan.Flag{Name: name, Key: cmp.Or(keys[name], name), Value: value})
	}
	return given
}

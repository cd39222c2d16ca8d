package policy

import (
	"fmt"
	"slices"
	"strings"

	"fanout/agents/policy/outward"
	"fanout/agents/policy/scan"
)

// env judges `env [-u NAME] NAME=VALUE... COMMAND`.
func env(j *judge, name string, args []string) error {
	for len(args) > 1 && args[0] == "-u" {
		args = args[2:]
	}
	start := slices.IndexFunc(args, func(arg string) bool { return !strings.Contains(arg, "=") })
	if start < 0 {
		return fmt.Errorf("%s prints the environment, which may hold secrets", show(name))
	}
	return j.command(args[:start], args[start:])
}

// wraps judges a program such as timeout by the command that it runs.
func wraps(j *judge, name string, args []string) error {
	inner, ok := scan.Unwrap(slices.Concat([]string{name}, args))
	if !ok {
		return anything(j, name, args) // It is `command -v`.
	}
	if own := args[:len(args)-len(inner)]; slices.ContainsFunc(own, func(arg string) bool { return strings.ContainsAny(arg, "/"+unknown) }) {
		return unfamiliar(name, args)
	}
	return j.command(nil, inner)
}

// rtk shortens another command's output, and some users have their agents put it before every one.
// Its own subcommands, such as test, do not mean what the shell's do.
func rtk(j *judge, name string, args []string) error {
	switch {
	case len(args) == 0:
	case args[0] == "read":
		return j.command(nil, slices.Concat([]string{"cat"}, args[1:]))
	case args[0] == "proxy":
		return j.command(nil, args[1:])
	case scan.Among("git gh ls tree find grep rg sed cat head tail wc diff", args[0]), isProjectTool(args[0]):
		return j.command(nil, args)
	}
	return unfamiliar(name, args)
}

// kills allows only the line's own jobs, since any other process may be the user's.
func kills(_ *judge, name string, args []string) error {
	targets := args
	if len(args) > 0 && strings.HasPrefix(args[0], "-") {
		targets = args[1:] // Past the signal, a number with a dash is a group of processes.
	}
	if len(targets) == 0 || !every(targets, func(s string) bool { return strings.HasPrefix(s, "%") }) {
		return fmt.Errorf("%s may end a process that is not the worker's own", show(name+" "+strings.Join(args, " ")))
	}
	return nil
}

// trap judges the commands that it sets.
func trap(j *judge, name string, args []string) error {
	if len(args) < 2 {
		return unfamiliar(name, args)
	}
	return j.script(args[0])
}

const curlOptions = `-sSLkfivgGIN46# -XHdFwmuAebr= -oDc> -T< --silent --show-error --fail --fail-with-body --location --insecure --include
	--http1.1 --http2 --head --verbose --get --compressed --no-buffer --retry-connrefused --retry-all-errors --request= --header= --data= --data-raw=
	--data-binary= --data-urlencode= --json= --form= --write-out= --max-time= --connect-timeout= --retry= --retry-delay= --user=
	--user-agent= --cookie= --noproxy= --output> --cookie-jar> --dump-header>`

// fetchesLocally allows a request to a server on this machine, such as the one that the worker is writing.
func fetchesLocally(j *judge, u usage) error {
	for _, url := range u.operands {
		if !outward.Loopback(url) {
			return fmt.Errorf("%s is not on this machine", show(url))
		}
	}
	for _, values := range u.options {
		for _, value := range values {
			if _, file, ok := strings.Cut("="+value, "=@"); ok && file != "-" {
				if err := j.read(file); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// looks makes the rule for a program of which some subcommands only show things.
func looks(subcommands string) rule {
	return func(j *judge, name string, args []string) error {
		operands := scan.Operands(args, "-R --repo -f")
		if !outward.StartsWith(operands, subcommands) || slices.ContainsFunc(args, mayBeOption) ||
			slices.ContainsFunc(args, func(arg string) bool {
				return scan.Among("--web -w --show-token -t --input", arg) || strings.Contains(arg, "=@")
			}) {
			return unfamiliar(name, args)
		}
		return anything(j, name, args)
	}
}

// mayBeOption reports whether a word that is not known yet may turn out to be an option.
func mayBeOption(word string) bool {
	return strings.HasPrefix(word, unknown) || strings.Contains(word, unknownWords)
}

// forgeReads counts on what writes through `api` having been held already.
const forgeReads = "*+view *+list *+ls *+status *+diff *+checks run+watch search status api version"

package policy

import (
	"regexp"
	"slices"
	"strings"

	"fanout/agents/policy/outward"
	"fanout/agents/policy/scan"
)

// machineQueries holds the programs that say what this machine has and runs. None of the uses here shows an environment.
func machineQueries() map[string]rule {
	containers := looks(`ps images logs version info stats top port image+ls container+ls network+ls volume+ls system+df
		compose+ps compose+logs compose+version compose+ls compose+images compose+top`)
	compose := looks("ps logs version images top")
	packages := accepting("--installed --upgradable", showing("list show search policy"))
	return map[string]rule{
		"docker": containers, "podman": containers, "docker-compose": compose, "podman-compose": compose,
		"apt": packages, "apt-cache": packages, "dpkg": beginning("-l -L -s -S --list --print-architecture"),
		"brew": beginning("list ls leaves --prefix --cellar"), "adb": beginning("devices version"),
		"pkg-config": anything, "pkgconf": anything, "ps": listsProcesses,
		"systemctl":    accepting("-la -n= --user --no-pager --all --type= --state=", showing("status is-active is-enabled is-failed list-units list-timers")),
		"sysctl":       accepting("-n", readsSettings),
		"xcrun":        accepting("--sdk= --show-sdk-path --show-sdk-version --find=", none),
		"xcode-select": accepting("-p --print-path", none),
		"nvidia-smi":   accepting("-Lq --query-gpu= --query-compute-apps= --format=", none),
		"top":          accepting("-b -nlpo=", none),
		"ulimit":       accepting("-acnsuvHS", none),
		"nc":           accepting("-zv -w=", probesLocally),
		"pg_isready":   accepting("-q -hpUdt=", isReadyLocally),
	}
}

// beginning makes the rule for a program whose first word says that it only shows things.
func beginning(words string) rule {
	return func(j *judge, name string, args []string) error {
		if len(args) == 0 || !scan.Among(words, args[0]) {
			return unfamiliar(name, args)
		}
		return anything(j, name, args)
	}
}

// showsEnvironments matches the options of ps, on Linux and on macOS, that print each process's variables.
var showsEnvironments = regexp.MustCompile(`^([auxwf]*e[auxwf]*|-[a-zA-Z]*E[a-zA-Z]*)$`)

func listsProcesses(j *judge, name string, args []string) error {
	if slices.ContainsFunc(args, showsEnvironments.MatchString) {
		return unfamiliar(name, args)
	}
	return anything(j, name, args)
}

// readsSettings rules out the operand that sets one.
func readsSettings(_ *judge, u usage) error {
	return provided(!strings.ContainsAny(strings.Join(u.operands, ""), "="+unknown), u)
}

func probesLocally(_ *judge, u usage) error {
	return provided(u.has("-z") && len(u.operands) == 2 && outward.Loopback(u.operands[0]), u)
}

// isReadyLocally also rules out a database's name that holds a host.
func isReadyLocally(_ *judge, u usage) error {
	return provided(every(u.options["-h"], outward.Loopback) && !strings.ContainsAny(strings.Join(u.options["-d"], ""), ":="+unknown), u)
}

var subcommand = regexp.MustCompile(`^[a-z][a-z-]*$`)

// asksForHelp reports whether a command only asks a program about itself.
// The system's own programs may take a late --help for one more operand, so they get no subcommand.
func asksForHelp(name string, args []string) bool {
	last := len(args) - 1
	switch {
	case last < 0, strings.Contains(name, unknown):
		return false
	case last == 0:
		return scan.Among("--version --help", args[0])
	}
	return last <= 2 && args[last] == "--help" && ruleFor(name) == nil && !installed(name) &&
		every(args[:last], func(word string) bool {
			return subcommand.MatchString(word) && ruleFor(word) == nil && !installed(word)
		})
}

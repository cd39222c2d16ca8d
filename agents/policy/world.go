package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"fanout/agents/policy/outward"
	"fanout/agents/policy/scan"
)

var errApproves = errors.New("a worker cannot approve or deny calls")

// staysHere refuses a command that acts on the world outside, unless the user has allowed it.
func (j *judge) staysHere(c scan.Command) error {
	if approves(c) {
		return errApproves
	}
	act, acts := outward.Of(c)
	if !acts || j.partOfTrusted(c) || j.vouchedFor(c.Words, act.Target) || j.vouchedFor(c.Written, act.Target) {
		return nil
	}
	j.held = c.Words
	return fmt.Errorf("%s %s%s", show(strings.Join(c.Words, " ")), act.Does, j.lacks(act))
}

func approves(c scan.Command) bool {
	args := fanoutArgs(c)
	return len(args) > 0 && scan.Among("approve deny", args[0])
}

// fanoutArgs returns the subcommand of `git fanout` that c runs, with its arguments, or nil.
func fanoutArgs(c scan.Command) []string {
	args := c.Words[1:]
	switch c.Name() {
	case "quest_msg":
		return append([]string{"say"}, args...)
	case "git":
		args = scan.AfterOptions(args, scan.GitOptions)
		if len(args) == 0 || args[0] != "fanout" {
			return nil
		}
		args = args[1:]
	case "git-fanout":
	default:
		return nil
	}
	return scan.AfterOptions(args, "")
}

// partOfTrusted reports whether a check or the gate runs the same command.
func (j *judge) partOfTrusted(c scan.Command) bool {
	for _, trusted := range j.Trusted {
		if slices.ContainsFunc(scan.Commands(trusted), func(part scan.Command) bool { return slices.Equal(part.Words, c.Words) }) {
			j.allow(granted, "%s is one of the task's checks, or the gate", show(trusted))
			return true
		}
	}
	return false
}

// vouchedFor reports whether the user allows some words. An entry such as "make" does not cover a target named deploy.
func (j *judge) vouchedFor(words []string, target string) bool {
	return slices.ContainsFunc(j.entriesFor(words), func(e entry) bool {
		if target != "" && !slices.ContainsFunc(strings.Fields(e.text), outward.Deploys) {
			return false
		}
		j.allow(granted, "%s is on %s", show(e.text), e.list)
		return true
	})
}

// lacks is the end of a question about a call that would fail in the sandbox even if it were approved.
func (j *judge) lacks(act outward.Act) string {
	if !j.sandboxed() {
		return ""
	}
	if act.Root {
		return `. An approved call stays confined, where that cannot work: do it yourself, or set sandbox = "off"`
	}
	if len(act.Needs) == 0 || slices.ContainsFunc(act.Needs, j.exposes) {
		return ""
	}
	advice := fmt.Sprintf(`. An approved call stays confined, without your credentials: to give it them, set expose = [%q]`, act.Needs[0])
	if len(act.Needs) > 1 {
		advice += ", or expose " + strings.Join(act.Needs[1:], " or ")
	}
	return advice
}

// exposes reports whether a variable, a file or a socket has been given to the worker.
func (j *judge) exposes(need string) bool {
	return slices.ContainsFunc(j.Expose, func(given string) bool {
		return within(atHome(need), atHome(given)) || within(atHome(given), atHome(need))
	})
}

// Package policy decides which of a worker's calls go ahead and which wait for a person.
//
// For a worker in a sandbox, it asks only about what acts on the world outside. For any other, it allows
// only what it knows to stay in the worktree. That guards against mistakes and is no sandbox: a test runs the worker's code.
package policy

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"fanout/agents/driver"
	"fanout/agents/policy/scan"
	"fanout/agents/policy/userrules"
	"fanout/internal/layout"
	"fanout/internal/settings"
	"fanout/internal/text"
)

// Policy is the rule for one worker.
type Policy struct {
	Mode settings.Approval
	// Worktree is an absolute path, which need not exist. Checkout is the user's own, and the same for a task that works there.
	Worktree, Checkout string
	// Branch is the worker's own, and Target the one that it lands on.
	Branch, Target string
	// History is nil for a worker that does not exist, which is taken to have made one commit.
	History History
	// Trusted holds exact commands: the task's checks and the gate.
	Trusted []string
	// Allow holds the user's commands by their first words, the last of which may end in "*".
	Allow []string
	// UserRules are those that the user has given their agent. They count only for a worker that is not confined.
	UserRules userrules.Rules
	// Shared says that the task has no worktree, so the index and the branch are the user's.
	ReadOnly, Shared bool
	// Confined says that the system keeps the worker in its worktree, and Expose what hidden things it has been given.
	Confined bool
	Expose   []string
	// Readable holds further files that may be read, such as attachments.
	Readable []string
}

// StandIn is the policy of a worker that has no worktree yet.
func StandIn(home layout.Home, mode settings.Approval, trusted, allow []string) Policy {
	return Policy{Mode: mode, Worktree: home.Crystl("slots", "any"), Checkout: home.Root, Branch: "fanout/task", Trusted: trusted, Allow: allow}
}

// Verdict says whether a call goes ahead unasked.
type Verdict struct {
	Allow bool
	// Deny says that there is nothing to ask a person: the worker is to be told the reason, and do it another way.
	Deny bool
	// Reason names the part that decided.
	Reason string
	// Prefix is an entry of Allow that would let the call through, with others like it, or "".
	Prefix string
}

var errManual = errors.New(`approval is "manual", so everything but a report waits for a person`)

// Judge decides on a call. It looks at the file system and the history, and runs nothing of the worker's.
func (p Policy) Judge(call driver.Call) Verdict {
	verdict := p.decide(call)
	if verdict.Prefix != "" {
		p.Allow = append(slices.Clone(p.Allow), verdict.Prefix)
		if !p.decide(call).Allow {
			verdict.Prefix = ""
		}
	}
	return verdict
}

func (p Policy) decide(call driver.Call) Verdict {
	if subagentReports(call) {
		return Verdict{Deny: true, Reason: onlyMainAgentReports}
	}
	if call.Subagent && strings.HasPrefix(call.Tool, driver.OurToolPrefix) {
		return Verdict{Allow: true, Reason: "it is one of our own tools"}
	}
	if p.Mode == settings.ApproveAll {
		return Verdict{Allow: true, Reason: `approval is "all", so nothing waits for a person`}
	}
	j := &judge{Policy: p, reason: "it changes nothing"}
	if err := j.call(call); err != nil {
		return Verdict{Deny: errors.As(err, new(denial)), Reason: err.Error(), Prefix: prefix(j.held)}
	}
	return Verdict{Allow: true, Reason: j.reason}
}

// judge is the state of one judgement. An error from its methods is a reason to ask.
type judge struct {
	Policy
	shell
	// root is the worktree with its links resolved.
	root  string
	steps int
	// held is the command that was not allowed.
	held []string
	// reason explains the most significant thing allowed so far.
	reason string
	weight weight
}

type weight int

const (
	reading weight = iota + 1
	editing
	building
	granted
)

func (j *judge) allow(w weight, format string, args ...any) {
	if w > j.weight {
		j.weight, j.reason = w, fmt.Sprintf(format, args...)
	}
}

// step bounds the work that loops, globs and large folders can cause.
func (j *judge) step() error {
	const limit = 50_000
	j.steps++
	if j.steps > limit {
		return errors.New("the command covers too much to be checked")
	}
	return nil
}

// smart fails closed: a mode that it does not know counts as manual.
func (j *judge) smart() bool { return j.Mode == settings.Smart }

// sandboxed reports whether all that stays on this machine is left to the sandbox.
func (j *judge) sandboxed() bool { return j.smart() && j.Confined && !j.Shared }

func (j *judge) call(call driver.Call) (err error) {
	if !filepath.IsAbs(j.Worktree) {
		return errors.New("the worker has no worktree to judge by")
	}
	if j.root, err = resolve(j.Worktree); err != nil {
		return err
	}
	j.dir = j.root
	j.Shared = j.Shared || !j.Confined && isDir(filepath.Join(j.root, ".git"))
	if j.dir, err = resolve(j.absolute(call.Dir)); err != nil {
		return err
	}
	switch {
	case call.Kind == driver.Execute:
		return j.line(call.Command)
	case !j.smart():
		return errManual
	case call.Kind != driver.Read && call.Kind != driver.Edit:
		return j.agentTool(call)
	case j.sandboxed():
		j.allow(editing, "the sandbox decides which files it may read and change")
		return nil
	case call.Kind == driver.Read:
		return j.files(call, j.read)
	}
	return j.files(call, j.write)
}

// line judges a whole shell line.
func (j *judge) line(source string) error {
	if !j.smart() {
		return j.script(source)
	} else if j.trusts(source) {
		return nil
	}
	commands := scan.Commands(source)
	if err := j.keepsHistory(commands); err != nil {
		return err
	}
	if err := each(commands, j.staysHere); err != nil {
		return err
	}
	if j.sandboxed() {
		j.allow(building, "it runs in the sandbox, and does not act on the world outside")
		return nil
	}
	return j.script(source)
}

func (j *judge) files(call driver.Call, use func(string) error) error {
	if len(call.Paths) == 0 {
		return fmt.Errorf("the tool %s does not say which files it touches", show(call.Tool))
	}
	return each(call.Paths, func(name string) error {
		name, err := settings.ExpandHome(name)
		if err != nil {
			return err
		}
		return use(name)
	})
}

func each[T any](items []T, check func(T) error) error {
	for _, item := range items {
		if err := check(item); err != nil {
			return err
		}
	}
	return nil
}

// show quotes a part of a call for a Reason.
func show(part string) string { return "`" + text.Line(unknownShown(part), 80) + "`" }

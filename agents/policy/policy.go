// Package policy decides which of a worker's calls go ahead and which wait for a person.
//
// It allows only what it knows to be harmless, and asks about the rest. It
// guards against mistakes and is no sandbox: a check runs code that the worker wrote.
package policy

import (
	"errors"
	"fmt"
	"path/filepath"

	"fanout/agents/driver"
	"fanout/internal/layout"
	"fanout/internal/settings"
	"fanout/internal/text"
)

// Policy is the rule for one worker.
type Policy struct {
	Mode settings.Approval
	// Worktree is an absolute path, which need not exist. Branch is the worker's own.
	Worktree, Branch string
	// Trusted holds exact commands: the task's checks and the gate.
	Trusted []string
	// Allow holds the user's commands by their first words, the last of which may end in "*".
	Allow    []string
	ReadOnly bool
	// Confined says that the system keeps the worker in its worktree, and Expose what hidden things it has been given.
	Confined bool
	Expose   []string
	// Readable holds further files that may be read, such as attachments.
	Readable []string
}

// Verdict says whether a call goes ahead unasked.
type Verdict struct {
	Allow bool
	// Reason is one sentence that names the part that decided.
	Reason string
}

var errManual = errors.New(`approval is "manual", so everything but a report waits for a person`)

// Judge decides on a call. It looks at the file system, and runs nothing.
func (p Policy) Judge(call driver.Call) Verdict {
	if p.Mode == settings.ApproveAll {
		return Verdict{Allow: true, Reason: `approval is "all", so nothing waits for a person`}
	}
	j := &judge{Policy: p, reason: "it changes nothing"}
	if err := j.call(call); err != nil {
		return Verdict{Reason: err.Error()}
	}
	return Verdict{Allow: true, Reason: j.reason}
}

// judge is the state of one judgement. An error from its methods is a reason to ask.
type judge struct {
	Policy
	// root is the worktree with its links resolved, and dir where the part being judged runs.
	root, dir string
	// source is the shell text being judged, and variables are those of the loops around this part of it.
	source    string
	variables map[string]string
	steps     int
	// reason explains the most significant thing allowed so far.
	reason string
	weight weight
}

type weight int

const (
	reading weight = iota + 1
	editing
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

func (j *judge) call(call driver.Call) (err error) {
	if !filepath.IsAbs(j.Worktree) {
		return errors.New("the worker has no worktree to judge by")
	}
	if j.root, err = resolve(j.Worktree); err != nil {
		return err
	}
	j.dir = j.root
	if j.dir, err = resolve(j.absolute(call.Dir)); err != nil {
		return err
	}
	switch {
	case call.Kind == driver.Execute:
		return j.script(call.Command)
	case !j.smart():
		return errManual
	case call.Kind == driver.Read:
		return j.files(call, j.read)
	case call.Kind == driver.Edit:
		return j.files(call, j.write)
	}
	return fmt.Errorf("the tool %s is not known to stay inside the worktree", show(call.Tool))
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

// StandIn is the policy of a worker that has no worktree yet.
func StandIn(home layout.Home, mode settings.Approval, trusted, allow []string) Policy {
	return Policy{Mode: mode, Worktree: home.Crystl("slots", "any"), Branch: "fanout/task", Trusted: trusted, Allow: allow}
}

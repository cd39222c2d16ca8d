package report

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"fanout/agents"
	"fanout/internal/sandbox"
	"fanout/internal/text"
	"fanout/merge"
	"fanout/orchestrate/project"
	"fanout/refs"
)

// Pending is something that a worker needs from a person.
type Pending struct {
	Task string `json:"task"`
	Run  string `json:"run"`
	agents.Need
	// Next is the command that meets the need.
	Next string `json:"next"`
}

// ListPending asks what the workers need.
type ListPending struct{}

// Do lists the needs.
func (ListPending) Do(_ context.Context, p *project.Project) ([]Pending, error) {
	p.CatchUp(project.WorkersOnly)
	return AllNeeds(p)
}

// AllNeeds lists what the workers need.
func AllNeeds(p *project.Project) ([]Pending, error) {
	open, err := p.OpenTasks()
	pending := []Pending{}
	for _, task := range open {
		pending = append(pending, needsOf(p, task)...)
	}
	return pending, err
}

// needsOf lists what one task's worker needs.
func needsOf(p *project.Project, task *refs.Task) (pending []Pending) {
	if !task.AttemptOpen {
		return nil
	}
	id := text.Quote(task.ID)
	for _, need := range p.Attempt(task).State().Needs {
		waiting := *task
		waiting.Cause = need.Cause
		next := NextCommand(&waiting, "")
		switch need.Cause {
		case refs.Approval:
			next = fmt.Sprintf("git fanout approve %s, or: git fanout deny %[1]s", need.ID)
		case refs.Question:
			next = "git fanout send " + id + ` "ANSWER"`
		case refs.Dialog, refs.Silence:
			next = "git fanout attach " + id
		}
		pending = append(pending, Pending{Task: task.ID, Run: task.Run, Need: need, Next: next})
	}
	return pending
}

// NextCommand is the command that moves a task which is not moving, or "".
func NextCommand(task *refs.Task, target string) string {
	id := text.Quote(task.ID)
	switch {
	case task.Cause == refs.WithPerson && task.Step != nil:
		return "git fanout pipeline next " + task.Run
	case task.Cause == refs.WithPerson:
		return fmt.Sprintf(`work in "$(git fanout path %s)", then: git fanout done --task %[1]s`, id)
	case task.Cause == refs.Conflicted:
		return fmt.Sprintf(`git fanout retry %s, or by hand: cd "$(git fanout path %[1]s)" && git merge %s`, id, text.Quote(target))
	case task.Cause == refs.DepsConflict:
		return "land or mend its dependencies, then: git fanout retry " + id
	case task.Cause == refs.DirtyTarget:
		return "commit or move your changes, then: git fanout merge " + id
	case task.Cause == refs.TargetRed && strings.HasPrefix(task.Detail, merge.Refused):
		return "git fanout merge " + id + cmp.Or(sandbox.Flags(task.Detail), " --writable PATH") + "; to keep that, set it in your own config.toml"
	case task.Cause == refs.TargetRed && strings.HasPrefix(task.Detail, merge.InSandbox):
		return fmt.Sprintf("if the gate passes in your checkout, give it what it lacks: git fanout merge %s with --writable PATH, --expose NAME, --copy PATH or --setup COMMAND; "+
			"if it fails there too, run that once %s is green", id, target)
	case task.Cause == refs.TargetRed && strings.Contains(task.Detail, merge.Lacking):
		return fmt.Sprintf("if the gate needs any of that, commit it, or: git fanout merge %s --copy PATH (or --setup COMMAND); if not, mend %s, then: git fanout merge %[1]s", id, target)
	case task.Cause == refs.TargetRed:
		return fmt.Sprintf("mend %s, then: git fanout merge %s (if the gate passes in your checkout, add --setup COMMAND to give a worktree what it needs)", target, id)
	case task.Cause == refs.Stranded:
		return fmt.Sprintf(`git fanout retry %s, or do that in "$(git fanout path %[1]s)"; git fanout merge %[1]s then lands what it can, and sets the rest aside`, id)
	case task.Cause == refs.MergeFailed:
		return "git fanout merge " + id
	case task.Status.Stuck() && task.Sandbox != "" && sandbox.Flags(task.Detail) != "":
		return "if it should have that: git fanout retry " + id + sandbox.Flags(task.Detail)
	case task.Cause == refs.SaidBlocked:
		return fmt.Sprintf("git fanout retry %s \"WHAT IT NEEDS\"", id)
	case task.Cause == refs.Budget:
		return "git fanout resume --budget DOLLARS"
	case task.Cause == refs.SignIn:
		return "sign in to " + task.Acting() + ", then: git fanout resume"
	case task.Cause == refs.NoCredit:
		return "add credit for " + task.Acting() + ", then: git fanout resume"
	case task.Cause.OfProvider():
		return "git fanout wait, or to try now: git fanout resume"
	case task.Cause == refs.Unread:
		return fmt.Sprintf("to start it again with the message: git fanout retry %s; to land it as it is: git fanout merge %[1]s", id)
	case task.Cause == refs.Rejected:
		return fmt.Sprintf("to hand its worker the findings: git fanout retry %s; to land it anyway: git fanout merge %[1]s", id)
	case task.Cause == refs.Unreviewed:
		return fmt.Sprintf("to ask the reviewer again: git fanout retry %s; or read git fanout diff %[1]s, then: git fanout merge %[1]s", id)
	case task.Status == refs.Review:
		return fmt.Sprintf("git fanout diff %s, then: git fanout merge %[1]s", id)
	case task.Status == refs.Stopped:
		return "git fanout resume " + id
	case task.Status.Stuck():
		return "git fanout retry " + id
	}
	return ""
}

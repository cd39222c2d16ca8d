package attend

import (
	"context"
	"slices"

	"fanout/agents"
	"fanout/internal/fault"
	"fanout/orchestrate/project"
	"fanout/orchestrate/report"
	"fanout/orchestrate/request"
	"fanout/refs"
)

// Decision is a person's answer to an approval.
type Decision struct {
	// ID names the approval, or a task that has just one.
	ID    string
	Allow bool
	// Always allows the same call for the rest of the run, and Prefix all the commands that start as it does.
	Always, Prefix bool
	Reason         string
}

// Decided is the view of a Decision.
type Decided struct {
	ID   string `json:"id"`
	Task string `json:"task"`
	// Decision is "approved" or "denied".
	Decision string `json:"decision"`
	// Prefix is what was added to the run's allow list, and Also names the other tasks whose like calls were waiting.
	Prefix string   `json:"prefix,omitempty"`
	Also   []string `json:"also,omitempty"`
	Call   string   `json:"-"`
}

// Do approves or denies the held call.
func (d Decision) Do(_ context.Context, p *project.Project) (Decided, error) {
	p.CatchUp(project.WorkersOnly)
	if err := p.Permit(request.Decide, refs.Key{}); err != nil {
		return Decided{}, err
	}
	all, err := report.AllNeeds(p)
	if err != nil {
		return Decided{}, err
	}
	held, err := d.find(all)
	if err != nil {
		return Decided{}, err
	}
	decided := Decided{ID: held.ID, Task: held.Task, Decision: "denied", Call: held.Text}
	if err := d.settle(p, held); err != nil {
		return Decided{}, err
	}
	if d.Allow {
		decided.Decision = "approved"
	}
	for _, other := range all {
		// A worker that has since gone on needs nothing.
		if d.covers(held, other) && d.settle(p, other) == nil && other.Task != held.Task && !slices.Contains(decided.Also, other.Task) {
			decided.Also = append(decided.Also, other.Task)
		}
	}
	if d.Prefix {
		decided.Prefix = held.Prefix
		err = p.Ask(held.Run, request.Allow{Task: refs.Key{Run: held.Run, ID: held.Task}, Entry: held.Prefix})
	}
	p.CatchUp(project.WorkersOnly)
	return decided, err
}

func (d Decision) find(all []report.Pending) (report.Pending, error) {
	matches := slices.DeleteFunc(slices.Clone(all), func(pending report.Pending) bool {
		return pending.Cause != refs.Approval || pending.ID != d.ID && pending.Task != d.ID
	})
	switch {
	case len(matches) != 1:
		return report.Pending{}, fault.Inputf("%q is not one pending approval; git fanout pending lists them", d.ID)
	case d.Prefix && matches[0].Prefix == "":
		return report.Pending{}, fault.Inputf("no prefix would allow just the calls like %q; approve it without --prefix", d.ID)
	case d.Always && matches[0].Signature == "":
		return report.Pending{}, fault.Inputf("the agent names only the tool of %q, so --always would allow all of its calls; approve it without", d.ID)
	}
	return matches[0], nil
}

// covers reports whether a decision on one call also settles another. A worker offers a prefix only if that would allow its call.
func (d Decision) covers(held, other report.Pending) bool {
	return other.Run == held.Run && other.ID != held.ID &&
		(d.Prefix && other.Prefix == held.Prefix || d.Always && other.Signature == held.Signature)
}

// settle goes to the worker's own supervisor, which may be on a host.
func (d Decision) settle(p *project.Project, held report.Pending) error {
	asked := agents.Request{Op: agents.Decide, ID: held.ID, Allow: d.Allow, Always: d.Always, Prefix: d.Prefix, Text: d.Reason}
	_, err := p.Attempt(p.Board[held.Run].Task(held.Task)).Call(asked)
	return err
}

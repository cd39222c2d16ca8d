package court

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"fanout/internal/fault"
	"fanout/orchestrate/project"
	"fanout/orchestrate/report"
	"fanout/orchestrate/schedule"
	"fanout/orchestrate/steer"
	"fanout/refs"
)

// Dismiss closes an officer's seat, keeping its work under a ref.
type Dismiss struct{ Name string }

// Do reports on the seat.
func (d Dismiss) Do(ctx context.Context, p *project.Project) (report.Report, error) {
	p.CatchUp(project.Everything)
	seat := findSeat(p, strings.ToLower(d.Name))
	if seat == nil || seat.Seat.Role != refs.Officer {
		return report.Report{}, fault.Inputf("%q is not an officer; git fanout court status lists them, and git fanout court end closes the hand", d.Name)
	}
	return unseat(ctx, p, seat.ID)
}

// End dismisses the staff, unless they are to be kept, and then takes the crown off. The crown's own seat is never closed.
type End struct {
	KeepStaff bool
	// Confirm, if set, is asked before any seat is closed.
	Confirm func(staff []string) bool
}

// Ended is the view of an End.
type Ended struct {
	Before    *Court
	Dismissed report.Report
}

// Do ends the court.
func (e End) Do(ctx context.Context, p *project.Project) (ended Ended, err error) {
	if ended.Before, err = (Status{}).Do(ctx, p); err != nil {
		return ended, err
	}
	var staff []string
	if !e.KeepStaff {
		staff = ended.Before.staff()
	}
	if len(staff) > 0 && e.Confirm != nil && !e.Confirm(staff) {
		return ended, errors.New("the court stays as it is")
	}
	if err := p.Ask("", Ending{}); err != nil {
		return ended, err
	}
	if ended.Dismissed, err = unseat(ctx, p, staff...); err != nil {
		return ended, err
	}
	return ended, p.Ask("", Crowning{})
}

// EndQuest closes the peers' seats, keeping their work under refs.
type EndQuest struct{}

// Do reports on the seats.
func (EndQuest) Do(ctx context.Context, p *project.Project) (report.Report, error) {
	seated, err := Status{}.Do(ctx, p)
	if err != nil {
		return report.Report{}, err
	}
	var names []string
	for _, peer := range seated.Peers {
		names = append(names, peer.Name)
	}
	return unseat(ctx, p, names...)
}

// unseat closes seats in order, each once any work of its own that is in the merge queue has been through it.
func unseat(ctx context.Context, p *project.Project, names ...string) (report.Report, error) {
	var keys []refs.Key
	for _, name := range names {
		var waitErr error
		if seat := findSeat(p, name); seat != nil && seat.Status == refs.Queued {
			waitErr = p.Subscribe(context.WithoutCancel(ctx), project.Watch{Keys: []refs.Key{seat.Key()}, Until: schedule.NeedsPerson}, nil)
		}
		dropped, err := steer.Drop{Names: []string{name}}.Do(ctx, p)
		if err := cmp.Or(waitErr, err); err != nil {
			return report.Report{}, err
		}
		for _, task := range dropped.Tasks {
			keys = append(keys, task.Key())
		}
	}
	return report.Of{Keys: keys}.Do(ctx, p)
}

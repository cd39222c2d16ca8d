// Package orchestrate is the one entry point of the CLI, the dashboard and the MCP server.
//
// A front end makes a Service, and passes it typed requests with Do. The requests live with their use cases: in draft,
// report, steer, attend, upkeep and planner, and in swarm, pipeline and court. Each decides how far it must catch up.
package orchestrate

import (
	"cmp"
	"context"
	"sync/atomic"

	"fanout/orchestrate/gems"
	"fanout/orchestrate/pipeline"
	"fanout/orchestrate/project"
)

// Request is something that a front end can ask, and that a View answers. Only a Service calls its method.
type Request[View any] interface {
	Do(context.Context, *project.Project) (View, error)
}

// Options say for whom a Service acts.
type Options struct {
	// Dir is the folder whose project it serves. Empty is the current one.
	Dir string
	// Agent says that a program asks on its own account. Whether it is a worker follows from this process's ancestry.
	Agent bool
	// OneCommand keeps the project, and so its engine, open from one call to the next, until Close.
	OneCommand bool
	// Choose, if set, is asked which gem an ambiguous name means.
	Choose func(*gems.Ambiguous) (gems.Gem, error)
}

// Service serves one caller. It is safe for concurrent use: calls that overlap work on projects of their own.
type Service struct {
	options Options
	idle    atomic.Pointer[project.Project]
}

// New makes a Service. It opens nothing until it is asked something.
func New(options Options) *Service { return &Service{options: options} }

// Close lets go of what OneCommand keeps open.
func (s *Service) Close() {
	if p := s.idle.Swap(nil); p != nil {
		p.Close()
	}
}

// Do carries out a request.
func Do[View any](ctx context.Context, s *Service, request Request[View]) (View, error) {
	return do(ctx, s, request, false)
}

// Peek is Do without catching up, for a caller that is subscribed to changes, and so must not cause them.
func Peek[View any](ctx context.Context, s *Service, request Request[View]) (View, error) {
	return do(ctx, s, request, true)
}

func do[View any](ctx context.Context, s *Service, request Request[View], asRecorded bool) (view View, err error) {
	p, err := s.acquire(request)
	if err != nil {
		return view, err
	}
	defer s.release(p)
	p.AsRecorded = asRecorded
	return request.Do(ctx, p)
}

func (s *Service) acquire(request any) (*project.Project, error) {
	if p := s.idle.Swap(nil); p != nil {
		p.Refresh()
		return p, nil
	}
	p, err := project.OpenFor(cmp.Or(s.options.Dir, "."), request)
	if err != nil {
		return nil, err
	}
	p.Choose = s.options.Choose
	if s.options.Agent {
		p.ActAsAgent()
	}
	return p, nil
}

func (s *Service) release(p *project.Project) {
	if !s.options.OneCommand || !s.idle.CompareAndSwap(nil, p) {
		p.Close()
	}
}

// Change is one event of a subscription.
type Change struct {
	project.Change
	// Through and Total count the steps of the first followed run, if that is a pipeline.
	Through, Total int
}

// Subscribe shows see each change, one at a time, until the watch or ctx ends.
func (s *Service) Subscribe(ctx context.Context, watch project.Watch, see func(Change)) error {
	p, err := s.acquire(watch)
	if err != nil {
		return err
	}
	defer s.release(p)
	var meter pipeline.Meter
	if len(watch.Runs) > 0 {
		meter = pipeline.Meter{Home: p.HomeOf(watch.Runs[0]), Run: watch.Runs[0]}
	}
	return p.Subscribe(ctx, watch, func(change project.Change) {
		through, total := meter.Take(change)
		see(Change{change, through, total})
	})
}

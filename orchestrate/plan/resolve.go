package plan

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"fanout/internal/settings"
	"fanout/internal/settings/document"
	"fanout/refs"
)

// World is what a plan is checked against.
type World interface {
	// Earlier reports on the newest task of that id in an earlier run.
	Earlier(id string) (exists, finished bool)
	// Agent chooses the spec's agent if it has none, and refuses one that is
	// unknown or lacks an option that the spec asks for.
	Agent(spec *refs.Spec) error
}

// Resolve validates the whole plan and returns its tasks in order, each with an
// id. A task's own keys override the flags, which override s.
func (p *Plan) Resolve(s settings.Settings, flags settings.Layer, world World) ([]refs.Spec, error) {
	if len(p.Tasks) == 0 {
		return nil, errors.New(`no tasks; name a plan file or give prompts, as in: git fanout run "Fix the login"`)
	}
	s = withDefaultAgent(flags.Over(s), world)
	specs := make([]refs.Spec, len(p.Tasks))
	for i := range p.Tasks {
		var err error
		if specs[i], err = p.Tasks[i].resolve(s); err != nil {
			return nil, p.Tasks[i].fault(err)
		}
	}
	if err := p.assignIDs(specs, world); err != nil {
		return nil, err
	}
	if err := p.checkOrder(specs, world); err != nil {
		return nil, err
	}
	// Last, so that a mistake in the plan is named even where no agent is installed.
	for i := range specs {
		if err := checkAgents(&specs[i], world); err != nil {
			return nil, p.Tasks[i].fault(err)
		}
	}
	return specs, nil
}

func checkAgents(spec *refs.Spec, world World) error {
	if needsAgent(spec.Agent) {
		if err := world.Agent(spec); err != nil {
			return err
		}
	}
	if spec.Reviewer == "" {
		return nil
	}
	if !needsAgent(spec.Reviewer) {
		return fmt.Errorf("reviewer: %s is no agent that can read a change; to read each yourself, set review = true", spec.Reviewer)
	}
	if err := world.Agent(new(spec.ForReviewer())); err != nil {
		return fmt.Errorf("reviewer: %w", err)
	}
	return nil
}

func needsAgent(agent string) bool { return agent != settings.Shell && agent != settings.Manual }

// withDefaultAgent finds out whom the run's model and effort are meant for, so
// that a task with another agent leaves them behind. If there is no default
// agent, the tasks that need one will say so.
func withDefaultAgent(s settings.Settings, world World) settings.Settings {
	if s.Agent == "" && s.Model+s.Effort != "" {
		if probe := (refs.Spec{Approval: s.Approval, Isolation: s.Isolation}); world.Agent(&probe) == nil {
			s.Agent = probe.Agent
		}
	}
	return s
}

func (t *Task) resolve(s settings.Settings) (refs.Spec, error) {
	s = t.own.Over(s)
	spec := t.spec
	spec.Agent, spec.Approval, spec.Isolation = s.Agent, s.Approval, s.Isolation
	spec.Review, spec.Timeout = s.Review, s.Timeout
	if !spec.ReadOnly {
		spec.Reviewer = s.Reviewer
	}
	switch {
	case spec.Command != "":
		spec.Agent = settings.Shell
	case spec.Agent == settings.Shell:
		spec.Prompt, spec.Command = "", spec.Prompt
	case needsAgent(spec.Agent):
		spec.Model, spec.Effort = s.Model, s.Effort
	}
	spec.After = distinct(spec.After)
	spec.Attach = slices.Clone(spec.Attach)
	for i, name := range spec.Attach {
		var err error
		if spec.Attach[i], err = locate(name, t.dir); err != nil {
			return refs.Spec{}, document.Under("attach", err)
		}
	}
	return spec, nil
}

func distinct(ids []string) []string {
	var kept []string
	seen := make(map[string]bool, len(ids))
	for _, id := range ids {
		if !seen[id] {
			kept, seen[id] = append(kept, id), true
		}
	}
	return kept
}

// locate returns the absolute path of a file named from dir, or else from the working directory.
func locate(name, dir string) (string, error) {
	file, err := settings.ExpandHome(name)
	if err != nil {
		return "", err
	}
	candidates := []string{file}
	if !filepath.IsAbs(file) {
		candidates = []string{filepath.Join(dir, file), file}
	}
	for _, candidate := range candidates {
		if info, err := os.Stat(candidate); err == nil && info.Mode().IsRegular() {
			return filepath.Abs(candidate)
		} else if err == nil {
			return "", fmt.Errorf("%q is not a regular file", name)
		}
	}
	return "", fmt.Errorf("no such file: %q", name)
}

package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"fanout/internal/text"
	"fanout/orchestrate/plan"
	"fanout/refs"
)

// maxStageID leaves room for the item and the run's tag in the id of a step's task.
const maxStageID = 48

// arrange validates the stages as a graph, gives each terminal its destination, and puts them in order.
func arrange(stages []placed, destination string) ([]refs.Stage, error) {
	if len(stages) == 0 {
		return nil, errors.New("there are no stages")
	}
	byID, folded := map[string]*placed{}, map[string]bool{}
	var ids []string
	for i := range stages {
		s := &stages[i]
		if err := s.check(); err != nil {
			return nil, s.fault(err)
		}
		if folded[strings.ToLower(s.ID)] {
			return nil, s.fault(errors.New("the id is repeated"))
		}
		byID[s.ID], folded[strings.ToLower(s.ID)], ids = s, true, append(ids, s.ID)
	}
	var order []refs.Stage
	read, done := map[string]bool{}, map[string]bool{}
	var visit func(s *placed, path []string) error
	visit = func(s *placed, path []string) error {
		if at := slices.Index(path, s.ID); at >= 0 {
			return s.fault(fmt.Errorf("a cycle: %s", strings.Join(append(path[at:], s.ID), " reads ")))
		}
		if done[s.ID] {
			return nil
		}
		for i, id := range s.From {
			if byID[id] == nil {
				return s.fault(fmt.Errorf("from: there is no stage %q%s", id, text.Suggest(id, ids)))
			}
			if err := visit(byID[id], append(path, s.ID)); err != nil {
				return err
			}
			read[id] = true
			if byID[id].Type == refs.Terminal || slices.Contains(s.From[:i], id) {
				return s.fault(fmt.Errorf("from: %q is a terminal, or is named twice", id))
			}
		}
		done[s.ID], order = true, append(order, s.Stage)
		return nil
	}
	for _, id := range ids {
		if err := visit(byID[id], nil); err != nil {
			return nil, err
		}
	}
	for _, s := range stages {
		if !read[s.ID] && s.Type != refs.Terminal {
			return nil, s.fault(errors.New("it is a leaf and no terminal: no stage reads it, so its results would go nowhere"))
		}
	}
	return order, aim(order, byID, destination)
}

// aim gives each terminal a destination of its own.
func aim(stages []refs.Stage, byID map[string]*placed, shared string) error {
	taken := map[string]string{}
	for i := range stages {
		stage := &stages[i]
		if stage.Type != refs.Terminal {
			continue
		}
		stage.Destination = cmp.Or(stage.Destination, shared)
		if stage.Destination == "" {
			return byID[stage.ID].fault(errors.New("it has no destination"))
		}
		if other := taken[filepath.Clean(stage.Destination)]; other != "" {
			return byID[stage.ID].fault(fmt.Errorf("%s is the destination of %q too; give each terminal its own", stage.Destination, other))
		}
		taken[filepath.Clean(stage.Destination)] = stage.ID
	}
	return nil
}

// check validates one stage alone.
func (s *placed) check() error {
	if err := plan.CheckID(s.ID); err != nil {
		return err
	}
	if s.Type == refs.Terminal && s.Strategy == "" {
		s.Strategy = Concat
		if s.Prompt+s.Command != "" {
			s.Strategy = Custom
		}
	}
	works := s.Type == refs.Map || s.Type == refs.Reduce || s.Strategy == Custom
	tests := slices.DeleteFunc([]string{s.Keep.Contains, s.Keep.Matches, s.Keep.Field, s.Command}, func(test string) bool { return test == "" })
	switch {
	case len(s.ID) > maxStageID || strings.EqualFold(s.ID, string(refs.Deliver)):
		return fmt.Errorf("an id has at most %d characters, and is not %q", maxStageID, refs.Deliver)
	case s.Type == "":
		return errors.New("it has no type; give it map, reduce, gate or terminal")
	case len(s.Prompt) > plan.MaxPrompt:
		return errors.New("the prompt is over the limit of 1 MiB")
	case s.Type != refs.Terminal && s.Strategy+s.Destination != "":
		return errors.New("only a terminal has a strategy or a destination")
	case s.Type != refs.Filter && s.Keep != refs.Keep{}:
		return errors.New("only a gate has keep")
	case works && (s.Prompt == "") == (s.Command == ""):
		return errors.New("it needs either a prompt or a run command")
	case s.Type == refs.Terminal && !works && s.Prompt+s.Command != "":
		return fmt.Errorf("the strategy %s takes no prompt or command; use custom", s.Strategy)
	case s.Type == refs.Filter && (len(tests) != 1 || s.Prompt != "" || (s.Keep.Field == "") != (s.Keep.Equals == "")):
		return errors.New("a gate has no prompt, and keeps by exactly one of contains, matches, field with equals, or run")
	}
	if _, err := pattern(s.Keep.Matches); err != nil {
		return fmt.Errorf("keep: matches: bad pattern %q: %w", s.Keep.Matches, err)
	}
	return nil
}

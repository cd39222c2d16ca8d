package pipeline

import (
	"fmt"
	"slices"

	"fanout/internal/disk"
	"fanout/refs"
)

// Standing is where a pipeline's run stands, as pipeline next prints it.
type Standing struct {
	Run      string `json:"run_id"`
	Complete bool   `json:"complete"`
	// Steps are those that can be begun now. There are none while any has Failed.
	Steps   []Due `json:"steps"`
	Running []Due `json:"running"`
	Failed  []Due `json:"failed"`

	Chunks int     `json:"chunks"`
	Stages []Count `json:"stages"`
	// Destinations are where the results go, and Finalized says that they have.
	Destinations []string `json:"destinations"`
	Finalized    bool     `json:"finalized"`
}

// Due is a step that is not through.
type Due struct {
	Stage      string         `json:"stage_id"`
	Item       string         `json:"item_id"`
	Type       refs.StageType `json:"stage_type"`
	NeedsAgent bool           `json:"needs_agent"`
	// Strategy is a terminal's, or "run" for a command. Either is done by pipeline union.
	Strategy *string `json:"mechanical_strategy"`
	IsGate   bool    `json:"is_gate"`
	// Detail says why it has failed.
	Detail string `json:"detail,omitempty"`
}

// Count is how far a stage has got. Of its Total items, Dropped never reached it, and a gate has Skipped some of the Done.
type Count struct {
	ID      string         `json:"id"`
	Type    refs.StageType `json:"type"`
	Total   int            `json:"total"`
	Done    int            `json:"done"`
	Reused  int            `json:"reused"`
	Skipped int            `json:"skipped"`
	Dropped int            `json:"dropped"`
}

// Standing says where the run stands.
func (f *Flow) Standing() *Standing {
	s := &Standing{Run: f.Run, Complete: f.Complete(), Steps: []Due{}, Running: []Due{}, Failed: []Due{}, Chunks: f.run.Pipeline.Chunks}
	for _, n := range f.nodes[1:] {
		count := Count{ID: n.ID, Type: n.Type, Total: len(n.items)}
		for _, item := range n.items {
			_, settled := n.settled[item]
			switch task := f.TaskOf(n.ID, item); {
			case settled && task == nil:
				count.Dropped++
			case settled:
				count.add(task.Step)
			case n.unsettled[item] == 0:
				s.add(n.describe(item), task)
			}
		}
		s.Stages = append(s.Stages, count)
	}
	if last := f.Last(); last != nil && last.Status != refs.Pending {
		s.Finalized = last.Status == refs.Completed
		if last.Status == refs.Failed {
			s.add(Due{Stage: string(refs.Deliver), Item: All, Type: refs.Deliver}, last)
		}
	}
	if len(s.Failed) > 0 {
		s.Steps = slices.Delete(s.Steps, 0, len(s.Steps))
	}
	for _, destination := range Destinations(f.Home, f.run.Pipeline) {
		s.Destinations = append(s.Destinations, destination.Path)
	}
	return s
}

func (c *Count) add(piece *refs.Step) {
	c.Done++
	if piece != nil && piece.Reused {
		c.Reused++
	}
	if piece != nil && piece.Skipped {
		c.Skipped++
	}
}

func (s *Standing) add(step Due, task *refs.Task) {
	switch {
	case task == nil || task.Status == refs.Stopped || task.Status == refs.Dropped:
		s.Steps = append(s.Steps, step)
	case task.Status.Stuck():
		step.Detail = task.Detail
		s.Failed = append(s.Failed, step)
	default:
		s.Running = append(s.Running, step)
	}
}

func (n *node) describe(item string) Due {
	step := Due{Stage: n.ID, Item: item, Type: n.Type, NeedsAgent: n.Prompt != "", IsGate: n.Type == refs.Filter}
	if n.Command != "" && !step.IsGate {
		step.Strategy = new("run")
	} else if !step.NeedsAgent && !step.IsGate {
		step.Strategy = &n.Strategy
	}
	return step
}

// Delivered reports whether each destination holds this run's result. It fails if one does not, and the result is gone.
func (f *Flow) Delivered() (bool, error) {
	step, err := f.Ready(string(refs.Deliver), All)
	if last := f.Last(); err != nil || last == nil || last.Status != refs.Completed {
		return false, err
	}
	for i, destination := range Destinations(f.Home, f.run.Pipeline) {
		if hash, _ := HashFile(destination.Path); step.inputs[i] != nil && hash != step.inputs[i].hash {
			if !disk.Exists(step.inputs[i].path) {
				err = fmt.Errorf("%s no longer holds the result of run %s, which was cleaned away; run its file again", destination.Path, f.Run)
			}
			return false, err
		}
	}
	return true, nil
}

// Progress is how many steps are through or will not be needed, of the most that there could be.
func (s *Standing) Progress() (through, total int) {
	for _, stage := range s.Stages {
		through, total = through+stage.Done+stage.Dropped, total+stage.Total
	}
	return through, total
}

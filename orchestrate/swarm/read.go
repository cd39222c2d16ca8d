// Package swarm is the rule by which several workers cover or race for one objective.
package swarm

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"fanout/internal/settings"
	"fanout/internal/settings/document"
	"fanout/orchestrate/plan"
	"fanout/refs"
)

// Request is a swarm as it was asked for.
type Request struct {
	refs.Swarm
	Checks   []string
	Workers  []Worker
	Settings settings.Layer
	// Solo allows a single worker.
	Solo bool
	// Place is where it was written.
	Place document.Place
}

// Worker is one worker as it was asked for. One with no ID is given one.
type Worker struct {
	ID, Brief, Agent, Model, Slice string
	Place                          document.Place
}

// ParseAggregation takes the name of an aggregation, also with a space for its hyphen.
func ParseAggregation(value any) (refs.Aggregation, error) {
	if name, ok := value.(string); ok {
		value = strings.NewReplacer(" ", "-", "_", "-").Replace(strings.TrimSpace(name))
	}
	return document.Choice(value, refs.Coverage, refs.FirstPass, refs.RankAll, refs.BestOf)
}

// Read reads a swarm file, in JSON or TOML.
func Read(file string) (*Request, error) {
	table, err := document.ReadTable(file, ".toml")
	if err != nil {
		return nil, err
	}
	r := &Request{Place: document.Place{File: file}}
	var version int
	err = table.Read(document.Keys{
		"schemaVersion": document.Into(&version, func(value any) (int, error) {
			if _, err := document.Int(value, 1, 1); err != nil {
				return 0, document.Mismatch("1, the only version there is", value)
			}
			return 1, nil
		}),
		"objective":     document.Into(&r.Objective, document.Text),
		"donePredicate": document.Into(&r.DonePredicate, document.Text),
		"aggregation":   document.Into(&r.Aggregation, ParseAggregation),
		"workers":       document.Into(&r.Workers, readWorkers),
		"write":         document.Into(&r.Write, document.Bool),
		"checks":        document.Into(&r.Checks, document.Strings),
		"score":         document.Into(&r.Score, document.Text),
		"criteria":      document.Into(&r.Criteria, document.Text),
	}, settings.Names(), r.Settings.Decode)
	switch {
	case err != nil:
	case version == 0:
		err = errors.New("schemaVersion is missing; set it to 1")
	case r.Objective == "":
		err = errors.New("objective is missing")
	case r.DonePredicate == "":
		err = errors.New("donePredicate is missing")
	}
	return r, document.At(r.Place, err)
}

func readWorkers(value any) ([]Worker, error) {
	tables, err := document.Tables(value)
	workers := make([]Worker, len(tables))
	for i, table := range tables {
		w := &workers[i]
		w.Place = table.Place
		err := table.Read(document.Keys{
			"id": document.Into(&w.ID, document.Text), "brief": document.Into(&w.Brief, document.Text),
			"agent": document.Into(&w.Agent, document.Text), "model": document.Into(&w.Model, document.String),
			"slice": document.Into(&w.Slice, document.Text),
		}, nil, nil)
		if err == nil && (w.ID == "" || w.Brief == "") {
			err = errors.New("needs both an id and a brief")
		}
		if err != nil {
			return nil, document.At(table.Place, err, fmt.Sprintf("worker %d", i+1))
		}
	}
	return workers, err
}

// Race asks for count arms on one brief. They take the given agents and models in turn.
func Race(count int, brief string, agents, models []string) *Request {
	r := &Request{Place: document.Place{File: "swarm --race"}}
	r.Objective, r.DonePredicate = brief, "The brief is carried out."
	turn := func(choices []string, i int) string {
		if len(choices) == 0 {
			return ""
		}
		return choices[i%len(choices)]
	}
	for i := range min(count, plan.MaxTasks+1) {
		r.Workers = append(r.Workers, Worker{Brief: brief, Agent: turn(agents, i), Model: turn(models, i), Place: r.Place})
	}
	return r
}

func (r *Request) check() error {
	ordered := r.Aggregation == refs.RankAll || r.Aggregation == refs.BestOf
	switch {
	case r.Aggregation == "":
		return errors.New("no rule is given; set aggregation, or --rule, to coverage, first-pass, rank-all or best-of")
	case len(r.Workers) < 2 && !r.Solo:
		return errors.New("a swarm needs two or more workers")
	case ordered && r.Score == "" && r.Criteria == "":
		return fmt.Errorf("%s needs a rule to order the arms by: score (a command that prints a number) or criteria (for a judge)", r.Aggregation)
	case r.Score != "" && r.Criteria != "":
		return errors.New("score and criteria are two rules; give one")
	case !ordered && r.Score+r.Criteria != "":
		return fmt.Errorf("%s orders nothing, so it takes no score or criteria; use rank-all or best-of", r.Aggregation)
	}
	return nil
}

// Plan is the swarm's workers as a plan, with a last task for the judge if it needs one. Free tells which ids may be used.
func (r *Request) Plan(free func(id string) bool) (*plan.Plan, error) {
	if err := r.check(); err != nil {
		return nil, document.At(r.Place, err)
	}
	wanted, arm := &plan.Plan{Settings: r.Settings}, 0
	for i, w := range r.Workers {
		for generated := w.ID == ""; generated; generated = !free(w.ID) {
			arm++
			w.ID = fmt.Sprintf("arm-%d", arm)
		}
		// Any unique text is a worker's id, and a task is given another if it cannot have that.
		if plan.CheckID(w.ID) != nil {
			if slices.ContainsFunc(r.Workers[:i], func(other Worker) bool { return other.ID == w.ID }) {
				return nil, document.At(w.Place, fmt.Errorf("duplicate id %q", w.ID))
			}
			w.ID = ""
		}
		if strings.EqualFold(w.Model, "auto") {
			w.Model = ""
		}
		if err := wanted.Add(w.Place, map[string]string{"id": w.ID, "prompt": w.Brief, "agent": w.Agent, "model": w.Model}); err != nil {
			return nil, err
		}
	}
	if r.Criteria == "" {
		return wanted, nil
	}
	return wanted, wanted.Add(r.Place, map[string]string{"prompt": "judge"})
}

// Shape makes a swarm of a run whose tasks are those of Plan, less the judge's spec.
func (r *Request) Shape(run *refs.Run, judge *refs.Spec) error {
	if judge != nil && (judge.Command != "" || judge.ByPerson()) {
		return document.At(r.Place, fmt.Errorf("criteria need an agent to judge them, and %s is none; use score, or set agent", judge.Agent))
	}
	// No arm is ever replayed.
	run.Swarm, run.Settings.Rework = &r.Swarm, 0
	run.Swarm.Judge = judge
	for i, task := range run.Tasks {
		w := r.Workers[i]
		task.Arm = &refs.Arm{Race: w.Slice, Slice: w.Slice}
		if w.ID != task.ID {
			task.Arm.Name = w.ID
		}
		if w.Slice == "" && r.Aggregation == refs.Coverage {
			task.Arm.Race = "worker " + task.ID
		}
		task.Checks, task.Score = r.Checks, r.Score
		task.Acceptance = []string{r.DonePredicate}
		if r.Objective != w.Brief {
			task.Acceptance = append(task.Acceptance, "It is one part of this objective: "+r.Objective)
		}
	}
	return nil
}

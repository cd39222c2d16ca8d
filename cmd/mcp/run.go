package mcp

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"fanout/internal/disk"
	"fanout/internal/settings"
	"fanout/orchestrate/draft"
	"fanout/orchestrate/plan"
	"fanout/orchestrate/report"
)

type runInput struct {
	Prompts  []string       `json:"prompts,omitempty"  jsonschema:"one independent task for each"`
	Tasks    []taskInput    `json:"tasks,omitempty"    jsonschema:"tasks with ids, order, scope or checks"`
	Plan     string         `json:"plan,omitempty"     jsonschema:"the path of a plan file, or a plan's text in TOML, JSON or Markdown"`
	Settings map[string]any `json:"settings,omitempty" jsonschema:"the flags of git fanout run, such as agent, model, context (text for every worker), jobs, target, gate (a command that must pass before work lands), review (true: merge nothing), isolation, strategy, rework, timeout, budget"`
	Join     bool           `json:"join,omitempty"     jsonschema:"add the tasks to the newest unfinished run, under its settings and its jobs"`
	DryRun   bool           `json:"dry_run,omitempty"  jsonschema:"only validate"`
}

// taskInput has the keys of a plan's task.
type taskInput struct {
	ID         string   `json:"id,omitempty"`
	Prompt     string   `json:"prompt,omitempty"     jsonschema:"a brief that stands alone: the worker sees nothing of your conversation"`
	Run        string   `json:"run,omitempty"        jsonschema:"a shell command, in place of a prompt"`
	After      []string `json:"after,omitempty"      jsonschema:"the ids of tasks whose work it starts from"`
	Paths      []string `json:"paths,omitempty"      jsonschema:"what it may change, in gitignore syntax"`
	Checks     []string `json:"checks,omitempty"     jsonschema:"commands that must pass before it counts as done"`
	Acceptance []string `json:"acceptance,omitempty"`
	Attach     []string `json:"attach,omitempty"     jsonschema:"files for the worker to see"`
	ReadOnly   bool     `json:"read_only,omitempty"`
	Gem        string   `json:"gem,omitempty"        jsonschema:"another project to work in"`
	Host       string   `json:"host,omitempty"`
	Agent      string   `json:"agent,omitempty"`
	Model      string   `json:"model,omitempty"`
	Effort     string   `json:"effort,omitempty"`
	Approval   string   `json:"approval,omitempty"`
	Isolation  string   `json:"isolation,omitempty"`
	Review     *bool    `json:"review,omitempty"`
	Reviewer   string   `json:"reviewer,omitempty"   jsonschema:"an agent that reads the finished change"`
	Timeout    string   `json:"timeout,omitempty"`
}

func (s server) offerRun() {
	offer(s, acts("run", "Start tasks, and return at once. Give prompts, tasks or a plan. If any is invalid, none starts."), run)
}

func run(c call, in runInput) (any, error) {
	wanted, err := in.plan()
	if err != nil {
		return nil, err
	}
	flags, err := in.flags()
	if err != nil {
		return nil, err
	}
	d, err := do(c, draft.Plan{Plan: wanted, Flags: flags, Join: in.Join, KeepApprovals: !c.AllowApprove, KeepSandbox: true})
	if err != nil {
		return nil, err
	}
	if in.DryRun {
		var preview report.Report
		for _, task := range report.PreviewOf(d).Tasks {
			preview.Tasks = append(preview.Tasks, task.TaskReport)
		}
		return overviewOf(preview, page{}).noting(d.Notices...).noting("This was a dry run: nothing was created."), nil
	}
	if _, err := do(c, draft.Start{Draft: d}); err != nil {
		return nil, err
	}
	started := report.Of{Runs: []string{d.Run.ID}}
	if in.Join {
		started = report.Of{Keys: d.Keys()}
	}
	found, err := do(c, started)
	return overviewOf(found, page{}).noting(d.Notices...).noting("Started. Call wait next."), err
}

// plan reads the call as the command line would read the same plan.
func (in runInput) plan() (*plan.Plan, error) {
	var items []any
	for _, prompt := range in.Prompts {
		items = append(items, prompt)
	}
	for _, task := range in.Tasks {
		items = append(items, task)
	}
	switch {
	case (in.Plan == "") == (len(items) == 0):
		return nil, errors.New("give prompts and tasks, or else a plan")
	case in.Plan == "":
		source, err := json.Marshal(map[string]any{"tasks": items})
		if err != nil {
			return nil, err
		}
		return plan.Read([]string{"-"}, bytes.NewReader(source))
	case disk.Exists(in.Plan):
		return plan.Read([]string{in.Plan}, nil)
	case !strings.ContainsAny(in.Plan, " \n{["):
		return nil, fmt.Errorf("no such plan file: %q", in.Plan)
	}
	return plan.Read([]string{"-"}, strings.NewReader(in.Plan))
}

func (in runInput) flags() (layer settings.Layer, err error) {
	for _, name := range slices.Sorted(maps.Keys(in.Settings)) {
		values, isList := in.Settings[name].([]any)
		if !isList {
			values = []any{in.Settings[name]}
		}
		for _, value := range values {
			switch value := value.(type) {
			case string, bool:
				err = layer.Set(name, fmt.Sprint(value))
			case float64:
				err = layer.Set(name, strconv.FormatFloat(value, 'f', -1, 64))
			default:
				err = fmt.Errorf("setting %q must be a string, a number, a boolean or a list of strings", name)
			}
			if err != nil {
				return layer, err
			}
		}
	}
	return layer, nil
}

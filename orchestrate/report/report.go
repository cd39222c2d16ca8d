// Package report says where tasks stand: their status, details, diffs and likely conflicts.
package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"fanout/orchestrate/pipeline"
	"fanout/orchestrate/project"
	"fanout/orchestrate/swarm"
	"fanout/refs"
)

// Report is where some runs stand.
type Report struct {
	Tasks []TaskReport `json:"tasks"`
	Runs  []RunReport  `json:"runs"`
	// Damage names the records that could not be read.
	Damage []string `json:"damage,omitempty"`
}

// RunReport describes a run.
type RunReport struct {
	ID      string    `json:"id"`
	Created time.Time `json:"created"`
	Target  string    `json:"target"`
	Gate    string    `json:"gate,omitempty"`
	// Foreign says that the run was started in another clone.
	Foreign bool `json:"foreign,omitempty"`
	refs.Usage
	Pipeline *pipeline.Standing `json:"pipeline,omitempty"`
	Swarm    *swarm.Result      `json:"swarm,omitempty"`
}

// TaskReport describes a task: its record, and what only this machine knows of it.
type TaskReport struct {
	ID       string      `json:"id"`
	Run      string      `json:"run"`
	Status   refs.Status `json:"status"`
	Cause    refs.Cause  `json:"cause,omitempty"`
	Detail   string      `json:"detail"`
	After    []string    `json:"after"`
	Agent    string      `json:"agent"`
	Role     refs.Role   `json:"role,omitempty"`
	Gem      string      `json:"gem,omitempty"`
	Host     string      `json:"host,omitempty"`
	Branch   string      `json:"branch"`
	Worktree string      `json:"worktree"`

	// Follows is the run of the task of which it is a follow-up.
	Follows string `json:"follows,omitempty"`

	// Summary, Claim and FinalMessage are the worker's word, and Review its reviewer's.
	Summary      string      `json:"summary"`
	Claim        *refs.Claim `json:"claim,omitempty"`
	FinalMessage string      `json:"final_message,omitempty"`
	Review       *Review     `json:"review,omitempty"`

	// Checks, Files and Merge are what we saw.
	Checks []refs.Check `json:"checks,omitempty"`
	Files  []string     `json:"files,omitempty"`
	Merge  *refs.Merge  `json:"merge,omitempty"`
	// FileCount counts the files changed, of which Files may be only the first.
	FileCount int `json:"file_count,omitempty"`
	// Output is the end of the output of what failed, or the screen that needs a person.
	Output    string     `json:"output,omitempty"`
	Conflicts []Conflict `json:"conflicts,omitempty"`
	// LastOutput is the last line of a failure's output, with which Detail ends.
	LastOutput string `json:"-"`
	// Needs are what its worker waits for.
	Needs []Pending `json:"-"`
	// Public is as much of Detail as may go into a pull request.
	Public string `json:"-"`

	SetAside []string `json:"set_aside,omitempty"`
	Rescued  []string `json:"rescued,omitempty"`
	// Notes say what went wrong without holding the task up.
	Notes []string `json:"notes,omitempty"`
	// Next is the command that moves a task which is not moving.
	Next string `json:"next,omitempty"`

	refs.Usage
	Started time.Time `json:"started,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
}

// Review is a reviewer's last word. Outdated says that the task's work has changed since.
type Review struct {
	refs.Opinion
	Outdated bool `json:"outdated,omitempty"`
}

// Health is how a set of tasks stands, as an exit code.
type Health int

// The exit codes of the contract.
const (
	Well       Health = 0
	Trouble    Health = 1
	BadInput   Health = 2
	Unfinished Health = 3
)

// Health is how the given tasks stand, or all of them if none is given.
func (r Report) Health(only ...refs.Key) Health {
	health := Well
	wanted := keySet(only)
	for _, task := range r.Tasks {
		switch {
		case len(only) > 0 && !wanted[task.Key()], task.Status.Finished(), task.Cause == refs.ReviewAsked:
		case task.Cause == refs.Idle, task.Role != "" && task.Status == refs.Stopped:
		case task.Status == refs.Failed || task.Status == refs.Blocked:
			return Trouble
		default:
			health = Unfinished
		}
	}
	gaps := func(run RunReport) bool { return run.Swarm != nil && run.Swarm.Decided && len(run.Swarm.Gaps) > 0 }
	if len(only) == 0 && (len(r.Damage) > 0 || health == Well && slices.ContainsFunc(r.Runs, gaps)) {
		return Trouble
	}
	return health
}

// Outcome is Health for a caller that has waited for the tasks. When it waited for all of them, one that
// waits on a person outranks one that has failed: the caller must hear that there is more to come.
func (r Report) Outcome(only ...refs.Key) Health {
	if len(only) == 0 && r.Any(refs.Waiting) {
		return Unfinished
	}
	return r.Health(only...)
}

func keySet(keys []refs.Key) map[refs.Key]bool {
	set := make(map[refs.Key]bool, len(keys))
	for _, key := range keys {
		set[key] = true
	}
	return set
}

// Key is the task's key.
func (t TaskReport) Key() refs.Key { return refs.Key{Run: t.Run, ID: t.ID} }

// onRuns describes runs, and every task in them.
func onRuns(p *project.Project, runs []string) (Report, error) {
	tasks, err := p.TasksOf(runs)
	if err != nil {
		return Report{}, err
	}
	report := Report{Tasks: make([]TaskReport, len(tasks)), Runs: []RunReport{}}
	reporter := newReporter(p)
	for i, task := range tasks {
		report.Tasks[i] = reporter.describe(task)
		report.Tasks[i].Public = publicDetail(p, task, report.Tasks[i])
	}
	for _, id := range runs {
		run := p.Board[id]
		entry := RunReport{ID: id, Created: run.Created, Target: run.Settings.Target, Gate: run.Settings.Gate, Foreign: !p.Owns(id)}
		if run.Swarm != nil && len(run.Damage) == 0 {
			entry.Swarm = swarm.Sum(run)
		} else if run.Pipeline != nil && len(run.Damage) == 0 {
			entry.Pipeline = pipeline.NewFlow(p.HomeOf(id), run).Standing()
		}
		for _, task := range run.Tasks {
			entry.Usage = entry.Plus(task.Usage)
		}
		report.Runs = append(report.Runs, entry)
		report.Damage = append(report.Damage, run.Damage...)
	}
	return report, nil
}

func (t *TaskReport) addLastOutput(line string) {
	t.LastOutput = line
	t.add("last output: " + line)
}

// publicDetail says how a task stands without its output, which may hold anything, or where this repository is.
func publicDetail(p *project.Project, task *refs.Task, report TaskReport) string {
	detail := report.Detail
	switch {
	case report.Status == refs.Waiting:
		return ""
	case task.Step != nil && report.Status.Stuck():
		// Its detail names its input, source or destination, which may be anywhere on this machine.
		return fmt.Sprintf("stage %s, item %s", task.Step.Stage, task.Step.Item)
	case report.LastOutput != "":
		detail = task.Detail
	}
	return strings.ReplaceAll(detail, p.Home.Root+"/", "")
}

// Describe is a task's record alone, as a report has it.
func Describe(task *refs.Task) TaskReport {
	t := TaskReport{
		ID: task.ID, Run: task.Run, Status: task.Status, Cause: task.Cause, Detail: task.Detail, After: append([]string{}, task.After...),
		Agent: task.Agent, Gem: task.Gem, Host: cmp.Or(task.AssignedHost, task.Host), Branch: task.Branch, Summary: task.Summary(), Claim: task.Claim,
		Checks: task.Results, Files: task.Changed.Files, FileCount: task.Changed.Count, Rescued: task.Rescued, Notes: task.Notes, Usage: task.Usage, Started: task.Started, Ended: task.Ended,
	}
	t.FinalMessage = task.FinalMessage
	if task.Opinion != nil {
		t.Review = &Review{*task.Opinion, task.Tip != "" && task.Tip != task.Opinion.Commit}
	}
	if task.Follows != nil {
		t.Follows = task.Follows.Run
	}
	if task.Deferred() {
		t.Detail = "waits for the stages"
	}
	if task.Seat != nil {
		t.Role = task.Seat.Role
	}
	if task.Merge != nil {
		merge := *task.Merge
		merge.Files = append([]string{}, merge.Files...)
		t.Merge = &merge
	}
	return t
}

// Any reports whether any task has the status.
func (r Report) Any(status refs.Status) bool {
	return slices.ContainsFunc(r.Tasks, func(task TaskReport) bool { return task.Status == status })
}

// Empty reports whether the report is about no task.
func (r Report) Empty() bool { return len(r.Tasks) == 0 }

package report

import (
	"fmt"
	"io"

	"fanout/agents"
	"fanout/agents/quest"
	"fanout/internal/disk"
	"fanout/internal/fault"
	"fanout/internal/git"
	"fanout/internal/settings"
	"fanout/orchestrate/project"
	"fanout/refs"
	"fanout/worktree"
)

// Preview is what a dry run shows.
type Preview struct {
	Tasks    []Details         `json:"tasks"`
	Settings settings.Settings `json:"settings"`
}

// PreviewOf describes the tasks of a run that has not been started.
func PreviewOf(run *refs.Run) Preview {
	preview := Preview{Settings: run.Settings}
	for _, task := range run.Tasks {
		details := detail(task, Describe(task), run)
		details.Run = ""
		if len(task.After) == 0 {
			details.Status = refs.Ready
		}
		if !task.InPlace() && !task.ReadOnly {
			details.Branch = "fanout/" + task.ID
		}
		preview.Tasks = append(preview.Tasks, details)
	}
	return preview
}

// Details is all that is known of one task.
type Details struct {
	TaskReport
	Prompt     string             `json:"prompt,omitempty"`
	Command    string             `json:"command,omitempty"`
	Model      string             `json:"model,omitempty"`
	Effort     string             `json:"effort,omitempty"`
	ReadOnly   bool               `json:"read_only,omitempty"`
	Isolation  settings.Isolation `json:"isolation"`
	Approval   settings.Approval  `json:"approval"`
	Paths      []string           `json:"paths,omitempty"`
	Acceptance []string           `json:"acceptance,omitempty"`
	// Required are the checks that it must pass.
	Required []string `json:"required_checks,omitempty"`
	Target   string   `json:"target"`
	Gate     string   `json:"gate,omitempty"`
	Base     git.OID  `json:"base,omitempty"`
	Tip      git.OID  `json:"tip,omitempty"`
	Attempts int      `json:"attempts"`
	// Handoffs are what its dependencies passed on.
	Handoffs []agents.Handoff `json:"handoffs,omitempty"`
}

func detail(task *refs.Task, report TaskReport, run *refs.Run) Details {
	return Details{
		TaskReport: report, Prompt: task.Prompt, Command: task.Command, Model: task.Model, Effort: task.Effort, Paths: task.Paths,
		Acceptance: task.Acceptance, Required: task.Checks, ReadOnly: task.ReadOnly, Isolation: task.Isolation, Approval: task.Approval,
		Target: run.SettingsOf(task).Target, Gate: run.SettingsOf(task).Gate, Base: task.Base, Tip: task.Tip, Attempts: task.Attempts,
	}
}

// Show describes one task in full.
func Show(p *project.Project, task *refs.Task) Details {
	details := detail(task, newReporter(p).describe(task), p.Board[task.Run])
	for _, key := range task.Deps() {
		if dep := p.Board.Task(key); dep != nil && dep.Claim != nil {
			details.Handoffs = append(details.Handoffs, agents.Handoff{ID: dep.ID, Claim: *dep.Claim})
		}
	}
	return details
}

// Transcript is what a task's commands and worker printed, as plain text.
func Transcript(p *project.Project, task *refs.Task) string {
	return agents.Plain(disk.ReadLog(p.Home.Transcript(task.Run, task.ID)))
}

// Messages returns the quest log.
func Messages(p *project.Project) ([]quest.Line, error) {
	lines := []quest.Line{}
	if !disk.Exists(p.Home.State()) {
		return lines, nil
	}
	_, err := quest.Log{Home: p.Home}.Read(0, func(line quest.Line) { lines = append(lines, line) })
	return lines, err
}

// Diff writes a task's own change, with what it has not yet committed, and returns the files in it.
func Diff(p *project.Project, w io.Writer, task *refs.Task, stat bool) ([]string, error) {
	pool := p.Pool(task)
	repo, discard, err := pool.Repo.Scratch()
	if err != nil {
		return nil, err
	}
	defer discard()
	pool.Repo = repo
	from, to, err := span(p, task, pool)
	if err != nil || from == to {
		return []string{}, err
	}
	changes, err := repo.Changes(from, to)
	if err != nil {
		return nil, fmt.Errorf("the work of task %s is not in this repository: %w", task.ID, err)
	}
	return git.Paths(changes), repo.Diff(w, from, to, stat)
}

// span is the two commits between which a task's own change lies.
func span(p *project.Project, task *refs.Task, pool worktree.Pool) (from, to git.OID, err error) {
	repo := pool.Repo
	if merged := task.Merge; task.Status.Finished() && merged != nil && merged.Commit != "" && !merged.Elsewhere {
		return merged.Commit + "^1", merged.Commit, nil
	}
	if task.InPlace() {
		return "", "", fault.Inputf("task %s works in the checkout itself; see its changes with: git diff", task.ID)
	}
	if to, err = currentWork(p, task, pool); to == "" || err != nil {
		return "", "", err
	}
	target, _ := repo.Tip(p.Target(task))
	if merged, _ := repo.Contains(target, to); merged || !p.Owns(task.Run) {
		target, _ = repo.Resolve(string(task.SeenTarget))
	}
	from, err = repo.OwnStart(to, task.Base, target)
	return from, to, err
}

// currentWork is a commit of all of a task's work as it is this moment.
func currentWork(p *project.Project, task *refs.Task, pool worktree.Pool) (git.OID, error) {
	if task.Status == refs.Dropped && len(task.Rescued) > 0 {
		return pool.Repo.Resolve(task.Rescued[len(task.Rescued)-1])
	}
	if record, ok := p.SlotOf(task); ok {
		if slot, work, err := pool.Peek(record); err == nil && (len(work.Loose) > 0 || task.AttemptOpen) {
			return slot.Snapshot(work)
		}
	}
	return p.BranchOrTip(task)
}

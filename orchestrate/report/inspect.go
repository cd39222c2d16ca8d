package report

import (
	"context"

	"fanout/agents"
	"fanout/agents/quest"
	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/internal/settings"
	"fanout/orchestrate/draft"
	"fanout/orchestrate/project"
	"fanout/refs"
)

// Preview is what a dry run shows.
type Preview struct {
	Tasks    []Details         `json:"tasks"`
	Settings settings.Settings `json:"settings"`
	// Joins is the run that the tasks would be added to, if any.
	Joins string `json:"joins,omitempty"`
	// Sandbox is set if a task is to be confined on this machine.
	Sandbox *draft.Backend `json:"sandbox,omitempty"`
}

// PreviewOf describes the tasks of a run that has not been started.
func PreviewOf(d *draft.Draft) Preview {
	run := d.Run
	preview := Preview{Settings: run.Settings, Sandbox: d.Backend}
	if d.Joins != nil {
		preview.Joins = d.Joins.ID
	}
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
	Sandbox    settings.Sandbox   `json:"sandbox,omitempty"`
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
		Acceptance: task.Acceptance, Required: task.Checks, ReadOnly: task.ReadOnly, Isolation: task.Isolation, Approval: task.Approval, Sandbox: task.Sandbox,
		Target: run.SettingsOf(task).Target, Gate: run.SettingsOf(task).Gate, Base: task.Base, Tip: task.Tip, Attempts: task.Attempts,
	}
}

// Show asks for all that is known of a task.
type Show struct{ Task string }

// Do describes the task.
func (s Show) Do(_ context.Context, p *project.Project) (Details, error) {
	p.CatchUp(project.Everything)
	task, err := p.Find(s.Task)
	if err != nil {
		return Details{}, err
	}
	details := detail(task, newReporter(p).describe(task), p.Board[task.Run])
	for _, key := range task.Deps() {
		if dep := p.Board.Task(key); dep != nil && dep.Claim != nil {
			details.Handoffs = append(details.Handoffs, agents.Handoff{ID: dep.ID, Claim: *dep.Claim})
		}
	}
	return details, nil
}

// Subject names the task that a view is about.
type Subject struct {
	ID     string      `json:"id"`
	Status refs.Status `json:"-"`
}

// About makes a task's Subject.
func About(task *refs.Task) Subject { return Subject{task.ID, task.Status} }

// Transcript is what a task's commands and worker printed, as plain text.
func Transcript(p *project.Project, task *refs.Task) string {
	return agents.Plain(disk.ReadLog(p.HomeOf(task.Run).Transcript(task.Run, task.ID)))
}

// Log asks for a task's output, and with Messages for the lines of the quest log that are from it or to it.
// With Messages and no task, it asks for the whole quest log.
type Log struct {
	Task     string
	Messages bool
}

// Logged is the view of a Log.
type Logged struct {
	Subject
	Log      string       `json:"log"`
	Messages []quest.Line `json:"messages"`
}

// Do reads the logs.
func (l Log) Do(_ context.Context, p *project.Project) (Logged, error) {
	logged := Logged{Messages: []quest.Line{}}
	if l.Task == "" && l.Messages {
		p.CatchUp(project.WorkersOnly)
	} else if task, err := p.FindWorker(l.Task); err != nil {
		return logged, err
	} else {
		logged.Subject, logged.Log = About(task), Transcript(p, task)
	}
	log := questLog(p)
	if !l.Messages || !disk.Exists(log.Home.State()) {
		return logged, nil
	}
	_, err := log.Read(0, func(line quest.Line) {
		if concerns(line, logged.ID) {
			logged.Messages = append(logged.Messages, line)
		}
	})
	return logged, err
}

func questLog(p *project.Project) quest.Log {
	if p.Former != nil && !disk.Exists(p.Home.State()) {
		return quest.Log{Home: p.Former.Home}
	}
	return quest.Log{Home: p.Home}
}

// concerns reports whether a line is from a task or to it. With no task, every line is of interest.
func concerns(line quest.Line, id string) bool {
	return id == "" || line.Sender == id || line.Target == id
}

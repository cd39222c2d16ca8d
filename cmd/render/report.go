package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"fanout/internal/text"
	"fanout/orchestrate/report"
	"fanout/refs"
)

// eachRun writes a heading for each run in a report, and has its tasks written under it.
func (p *Page) eachRun(found report.Report, write func(report.RunReport, []report.TaskReport)) {
	if len(found.Runs) == 0 {
		p.Line(`no tasks yet; start some with: git fanout run "a task" "another task"`)
	}
	byRun := map[string][]report.TaskReport{}
	for _, task := range found.Tasks {
		byRun[task.Run] = append(byRun[task.Run], task)
	}
	for i, run := range found.Runs {
		if i > 0 {
			p.Line("")
		}
		write(run, byRun[run.ID])
	}
}

func heading(run report.RunReport, tasks []report.TaskReport) string {
	statuses := make([]refs.Status, len(tasks))
	for i, task := range tasks {
		statuses[i] = task.Status
	}
	line := strings.TrimSuffix("run "+run.ID+" on "+run.Target, " on ") + ": " + Tally(statuses)
	if run.Pipeline != nil {
		line = "pipeline " + run.ID + ": " + Bar(run.Pipeline.Progress())
	}
	if spent := Usage(run.Usage); spent != "" {
		line += "; " + spent
	}
	if run.Foreign {
		line += " (from another clone)"
	}
	return line
}

// Tally counts statuses, as in "3 completed, 1 blocked".
func Tally(statuses []refs.Status) string {
	counts := map[refs.Status]int{}
	for _, status := range statuses {
		counts[status]++
	}
	return tally(counts)
}

func tally(counts map[refs.Status]int) string {
	var parts []string
	for _, status := range []refs.Status{
		refs.Completed, refs.Running, refs.Queued, refs.Waiting, refs.Review, refs.Blocked,
		refs.Failed, refs.Stopped, refs.Ready, refs.Pending, refs.Dropped, refs.Undone,
	} {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[status], status))
		}
	}
	return strings.Join(parts, ", ")
}

// Usage is tokens and dollars, as far as they are known.
func Usage(usage refs.Usage) string {
	var parts []string
	if tokens := usage.InputTokens + usage.OutputTokens; tokens > 0 {
		parts = append(parts, text.Count(int(tokens), "token"))
	}
	if usage.USD >= 0.01 {
		parts = append(parts, fmt.Sprintf("$%.2f", usage.USD))
	} else if usage.USD > 0 {
		parts = append(parts, fmt.Sprintf("$%.4f", usage.USD))
	}
	return strings.Join(parts, ", ")
}

// Elapsed is how long a task has taken so far.
func Elapsed(started, ended time.Time) string {
	if started.IsZero() {
		return ""
	}
	if ended.IsZero() {
		ended = time.Now()
	}
	return ended.Sub(started).Round(time.Second).String()
}

// Status writes a line for each task, and the next command for each that needs one.
func (p *Page) Status(found report.Report) {
	p.eachRun(found, func(run report.RunReport, tasks []report.TaskReport) {
		p.painted(p.paint(bold, heading(run, tasks)))
		if run.Pipeline != nil {
			tasks = p.stages(run, tasks)
		}
		var rows [][]string
		for _, task := range tasks {
			rows = append(rows, []string{
				"  " + p.paint(plain, task.ID), p.paint(statusStyle(task.Status), string(task.Status)), p.paint(plain, task.Gem),
				p.paint(plain, task.Host), Elapsed(task.Started, task.Ended), Usage(task.Usage), text.Line(task.Detail, 300),
			})
			if task.Next != "" {
				rows = append(rows, []string{"", "", "", "", "", "", p.paint(faint, "next: "+task.Next)})
			}
		}
		p.table(rows)
	})
}

// Report writes all that a person needs to know of each task.
func (p *Page) Report(found report.Report) {
	p.eachRun(found, func(run report.RunReport, tasks []report.TaskReport) {
		if run.Swarm != nil {
			p.swarm(run.Swarm, tasks)
			return
		}
		p.painted(p.paint(bold, heading(run, tasks)))
		if run.Pipeline != nil {
			tasks = p.stages(run, tasks)
		}
		for _, task := range tasks {
			p.Line("")
			p.task(task, run.Gate)
		}
	})
}

func (p *Page) task(task report.TaskReport, gate string) {
	p.painted(p.paint(bold, task.ID) + "  " + p.paint(statusStyle(task.Status), string(task.Status)) + "  " + text.Line(task.Detail, 1000))
	p.field("gem", task.Gem)
	if task.Follows != "" {
		p.field("follows", task.Follows+"/"+task.ID)
	}
	p.field("claimed", claimed(task.Claim))
	p.field("said", task.FinalMessage)
	p.field("reviewer", reviewed(task.Review))
	p.field("checked", strings.Join(checked(task, gate), "\n"))
	p.field("output", task.Output)
	p.field("note", strings.Join(task.Notes, "\n"))
	p.field("spent", Usage(task.Usage))
	if !task.Status.Finished() && !task.Started.IsZero() {
		p.field("branch", task.Branch)
		p.field("worktree", task.Worktree)
	}
	p.field("set aside", strings.Join(task.SetAside, "\n"))
	p.field("saved", restoreCommands(task.ID, task.Rescued))
	p.field("next", task.Next)
}

func restoreCommands(task string, rescued []string) string {
	var lines []string
	for _, ref := range rescued {
		lines = append(lines, fmt.Sprintf("get it back with: git branch %s %s", text.Quote(task+"-"+ref[strings.LastIndexByte(ref, '/')+1:]), text.Quote(ref)))
	}
	return strings.Join(lines, "\n")
}

// claimed is the worker's word.
func claimed(claim *refs.Claim) string {
	if claim == nil {
		return ""
	}
	lines := append([]string{strings.TrimSpace(string(claim.Verdict) + " " + claim.Summary + claim.Reason)}, claim.Evidence...)
	for _, field := range [][2]string{{"files", claim.Files}, {"checks", claim.Checks}, {"handoff", claim.Handoff}, {"needs", claim.Needs}} {
		if field[1] != "" {
			lines = append(lines, field[0]+": "+field[1])
		}
	}
	return strings.Join(lines, "\n")
}

// reviewed is the reviewer's word.
func reviewed(review *report.Review) string {
	if review == nil {
		return ""
	}
	verdict := cmp.Or(map[refs.Verdict]string{refs.Pass: "passed", refs.Issues: "did not pass"}[review.Verdict], "gave no verdict on")
	line := fmt.Sprintf("%s %s %s", review.Agent, verdict, review.Commit.Short())
	if review.Outdated {
		line += ", an earlier commit"
	}
	return strings.Join(append([]string{strings.TrimSuffix(line+": "+review.Summary, ": ")}, review.Findings...), "\n- ")
}

// checked is what we saw for ourselves.
func checked(task report.TaskReport, gate string) (lines []string) {
	if len(task.Files) > 0 {
		lines = append(lines, "changes "+text.ListOf(task.FileCount, task.Files))
	}
	for _, check := range task.Checks {
		outcome := "failed"
		if check.Passed {
			outcome = "passed"
		}
		lines = append(lines, fmt.Sprintf("check `%s` %s", check.Command, outcome))
	}
	if merged := task.Merge; merged != nil && merged.Result == refs.Success && !merged.Elsewhere {
		if merged.Gated {
			lines = append(lines, fmt.Sprintf("gate `%s` passed on the merged tree", gate))
		} else if len(task.Checks) == 0 {
			lines = append(lines, "no check or gate was run")
		}
	}
	return lines
}

// Details writes all that is known of one task.
func (p *Page) Details(details report.Details) {
	p.task(details.TaskReport, details.Gate)
	p.field("run", details.Run)
	p.field("agent", strings.TrimSpace(details.Agent+" "+details.Model))
	p.field("target", details.Target)
	p.field("base", details.Base.Short())
	p.field("took", Elapsed(details.Started, details.Ended))
	p.asked(details)
	for _, handoff := range details.Handoffs {
		p.field("handed", handoff.String())
	}
}

func (p *Page) asked(details report.Details) {
	p.field("after", strings.Join(details.After, ", "))
	p.field("prompt", details.Prompt)
	p.field("command", details.Command)
	p.field("acceptance", strings.Join(details.Acceptance, "\n"))
	p.field("paths", strings.Join(details.Paths, ", "))
	p.field("checks", strings.Join(details.Required, "\n"))
}

// Preview writes what a run would do.
func (p *Page) Preview(preview report.Preview) {
	chosen := preview.Settings
	p.Line("dry run: %s, %d at a time; nothing was created", text.Count(len(preview.Tasks), "task"), chosen.Jobs)
	p.field("target", chosen.Target)
	p.field("gate", chosen.Gate)
	if preview.Sandbox != nil {
		p.field("sandbox", preview.Sandbox.String())
	}
	for _, task := range preview.Tasks {
		p.Line("")
		p.painted(p.paint(bold, task.ID) + "  " + p.paint(faint, strings.TrimSpace(task.Agent+" "+task.Model)))
		p.field("gem", task.Gem)
		if preview.Sandbox != nil && preview.Sandbox.Works && task.Sandbox == "" {
			p.field("sandbox", "not confined")
		}
		p.asked(task)
	}
}

// Markdown writes the report for a pull request. It leaves out what is for this machine alone: output, worktrees and next commands.
func (p *Page) Markdown(found report.Report) {
	cell := strings.NewReplacer("\\", "\\\\", "|", "\\|", "\n", "<br>", "<", "&lt;", "[", "\\[", "@", "&#64;").Replace
	p.eachRun(found, func(run report.RunReport, tasks []report.TaskReport) {
		columns := []string{"Task", "Status", "The worker claimed", "We checked"}
		if slices.ContainsFunc(tasks, func(task report.TaskReport) bool { return task.Review != nil }) {
			columns = append(columns, "The reviewer")
		}
		p.Line("### %s\n\n| %s |\n|%s", cell(heading(run, tasks)), strings.Join(columns, " | "), strings.Repeat("---|", len(columns)))
		for _, task := range tasks {
			status := string(task.Status)
			if task.Public != "" {
				status += ": " + task.Public
			}
			row := []string{cell(task.ID), cell(status), cell(claimed(task.Claim)), cell(strings.Join(checked(task, run.Gate), "\n")), cell(reviewed(task.Review))}
			p.Line("| %s |", strings.Join(row[:len(columns)], " | "))
		}
	})
}

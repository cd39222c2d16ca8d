package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"fanout/internal/text"
	"fanout/orchestrate/court"
	"fanout/orchestrate/pipeline"
	"fanout/orchestrate/report"
	"fanout/orchestrate/swarm"
	"fanout/refs"
)

// swarm writes a swarm's one report: a table, the issues, the gaps and the rule.
func (p *Page) swarm(result *swarm.Result, tasks []report.TaskReport) {
	status := "not decided yet"
	if result.Decided {
		status = string(result.Status)
	}
	p.painted(p.paint(bold, fmt.Sprintf("swarm %s: %s", result.Run, status)))
	p.field("objective", text.Line(result.Objective, 200))
	p.field("rule", strings.TrimSuffix(string(result.Aggregation)+", by "+text.Line(result.Rule, 200), ", by "))
	p.Line("")
	var rows [][]string
	var issues, saved []string
	for _, worker := range result.Workers {
		rows = append(rows, p.armRow(worker, slices.Contains(result.Winners, worker.ID)))
		if worker.Status == refs.Issues {
			issues = append(issues, issueLines(worker)...)
		}
		if len(worker.Rescued) > 0 {
			saved = append(saved, restoreCommands(worker.ID, worker.Rescued))
		}
	}
	p.table(rows)
	p.Line("")
	p.field("issues", strings.Join(issues, "\n"))
	if result.Decided {
		p.field("gaps", cmp.Or(strings.Join(result.Gaps, ", "), "none"))
		p.field("dropouts", strings.Join(result.Dropouts, ", "))
	}
	if result.Aggregation != refs.Coverage && result.Decided {
		p.field("winner", cmp.Or(strings.Join(result.Winners, ", "), "none"))
	}
	p.field("judge", text.Line(strings.Join(result.Reasons, " "), 1000))
	p.field("saved", strings.Join(saved, "\n"))
	for _, task := range tasks {
		if !task.Status.Finished() && task.Next != "" && task.Cause != refs.Contending {
			p.field("next", task.ID+": "+task.Next)
		}
	}
}

func (p *Page) armRow(worker swarm.Report, won bool) []string {
	var rank, score string
	if worker.Rank > 0 {
		rank = "#" + strconv.Itoa(worker.Rank)
	} else if won {
		rank = "won"
	}
	if worker.Score != nil {
		score = strconv.FormatFloat(*worker.Score, 'f', -1, 64)
	}
	said := text.Line(worker.Summary, 100)
	if worker.Note != "" && (worker.Summary == "" || !strings.HasSuffix(worker.Note, worker.Summary)) {
		said += p.paint(faint, " ("+text.Line(worker.Note, 120)+")")
	}
	how := cmp.Or(map[refs.Verdict]style{refs.Pass: green, refs.Issues: yellow, refs.Outrun: faint, refs.Awaited: faint}[worker.Status], red)
	return []string{"  " + p.paint(bold, worker.ID), p.paint(how, string(worker.Status)), text.Line(worker.Slice, 30), rank, score, said}
}

// maxEvidence is how many of a worker's findings the report shows. The JSON has them all.
const maxEvidence = 10

func issueLines(worker swarm.Report) (lines []string) {
	for _, evidence := range worker.Evidence[:min(len(worker.Evidence), maxEvidence)] {
		lines = append(lines, worker.ID+": "+text.Line(evidence, 200))
	}
	if more := len(worker.Evidence) - maxEvidence; more > 0 {
		lines = append(lines, fmt.Sprintf("%s: and %d more; see git fanout show %[1]s", worker.ID, more))
	} else if len(lines) == 0 {
		lines = append(lines, worker.ID+": "+text.Line(worker.Summary, 200)+" (no evidence given)")
	}
	return lines
}

// Outline writes what a valid pipeline would do.
func (p *Page) Outline(standing *pipeline.Standing) {
	_, steps := standing.Progress()
	p.Line("valid: %s, at most %s", text.Count(standing.Chunks, "chunk"), text.Count(steps, "step"))
	var rows [][]string
	for _, stage := range standing.Stages {
		rows = append(rows, []string{"  " + stage.ID, string(stage.Type), text.Count(stage.Total, "step")})
	}
	p.Table(rows)
	p.field("writes", strings.Join(standing.Destinations, "\n"))
}

// stages writes how far each stage has got, and returns the steps that are worth a line of their own.
func (p *Page) stages(run report.RunReport, tasks []report.TaskReport) []report.TaskReport {
	standing := run.Pipeline
	var rows [][]string
	for _, stage := range standing.Stages {
		var notes []string
		if stage.Type == refs.Filter && stage.Done > 0 {
			notes = append(notes, fmt.Sprintf("kept %d, skipped %d", stage.Done-stage.Skipped, stage.Skipped))
		}
		if stage.Reused > 0 {
			notes = append(notes, fmt.Sprintf("%d reused", stage.Reused))
		}
		rows = append(rows, []string{"  " + stage.ID, string(stage.Type), fmt.Sprintf("%d of %d", stage.Done, stage.Total-stage.Dropped), strings.Join(notes, ", ")})
	}
	p.Table(rows)
	if standing.Finalized {
		p.field("wrote", strings.Join(standing.Destinations, "\n"))
	} else if len(standing.Running) == 0 && !run.Foreign {
		verb := "run"
		if standing.Complete {
			verb = "finalize"
		}
		p.field("next", fmt.Sprintf("git fanout pipeline %s %s, or to give it up: git fanout drop %[2]s", verb, standing.Run))
	}
	return slices.DeleteFunc(slices.Clone(tasks), func(task report.TaskReport) bool {
		return task.Status == refs.Completed || task.Status == refs.Pending
	})
}

// Bar is a pipeline's progress, on one line.
func Bar(through, total int) string {
	const width = 24
	filled := width * through / max(total, 1)
	return fmt.Sprintf("[%s%s] %d of %s", strings.Repeat("#", filled), strings.Repeat("-", width-filled), through, text.Count(total, "step"))
}

// Court writes who is seated.
func (p *Page) Court(court *court.Court) {
	seats := court.Seats()
	if len(seats) == 0 {
		p.Line(`nobody is seated; convene a court with: git fanout court "GOAL"`)
		return
	}
	if court.Goal != "" {
		p.painted(p.paint(bold, "court: "+text.Line(court.Goal, 200)))
	}
	var rows [][]string
	for _, seat := range seats {
		rows = append(rows, []string{
			"  " + p.paint(bold, seat.Name), string(seat.Role), p.paint(plain, seat.Agent),
			p.paint(statusStyle(seat.Status), text.Line(seat.State, 200)), text.Line(seat.Charge, 80),
		})
	}
	p.table(rows)
	if court.OutOfTurns {
		p.Line("their turns are used up, and what they say is not delivered; give them more with: git fanout quest say TEXT")
	}
	if court.DryRun {
		p.Line("dry run: nobody was seated")
	} else if court.Hand != nil {
		p.Line("%s", text.Count(court.Workers, "worker"))
	}
}

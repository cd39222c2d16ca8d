package render

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"fanout/agents/preset"
	"fanout/agents/quest"
	"fanout/internal/text"
	"fanout/orchestrate/draft"
	"fanout/orchestrate/report"
	"fanout/orchestrate/upkeep"
)

// Messages writes lines of the quest log.
func (p *Page) Messages(lines []quest.Line) {
	for _, line := range lines {
		who := line.Sender
		if line.Target != "" {
			who += " to " + line.Target
		}
		p.painted(p.paint(bold, text.Line(who, 140)+": ") + strings.ReplaceAll(text.Safe(line.Text), "\n", "\n  "))
	}
}

// Pending writes what the workers need.
func (p *Page) Pending(pending []report.Pending) {
	if len(pending) == 0 {
		p.Line("no worker needs anything")
	}
	for i, need := range pending {
		if i > 0 {
			p.Line("")
		}
		p.painted(p.paint(bold, need.Task) + "  " + p.paint(yellow, strings.TrimSpace(string(need.Cause)+" "+need.ID)))
		p.field("what", need.Text)
		p.field("why", need.Why)
		p.field("screen", need.Screen)
		p.field("next", need.Next)
		if need.Signature != "" {
			p.field("always", "git fanout approve --always "+need.ID+" allows this same call for the rest of the run")
		}
		if need.Prefix != "" {
			p.field("prefix", "git fanout approve --prefix "+need.ID+" allows all that starts with: "+need.Prefix)
		}
	}
}

// Conflicts writes predicted conflicts, with the lines of both sides.
func (p *Page) Conflicts(conflicts []report.Conflict) {
	if len(conflicts) == 0 {
		p.Line("no conflicts ahead")
	}
	for _, conflict := range conflicts {
		p.painted(p.paint(bold, fmt.Sprintf("%s would conflict with %s", conflict.Task, conflict.With)))
		for _, file := range conflict.Files {
			p.Line("  %s", file)
			for _, hunk := range conflict.Hunks {
				if hunk.File == file {
					p.painted(p.paint(faint, fmt.Sprintf("    at line %d", hunk.Line)))
					p.table(append(p.side(conflict.Task, green, hunk.Own), p.side(conflict.With, cyan, hunk.Other)...))
				}
			}
		}
	}
}

func (p *Page) side(who string, how style, lines []string) (rows [][]string) {
	if len(lines) == 0 {
		lines = []string{"(no lines)"}
	}
	for _, line := range lines {
		rows = append(rows, []string{"      " + p.paint(faint, who), p.paint(how, line)})
	}
	return rows
}

// Cleaning writes what clean did, or would do.
func (p *Page) Cleaning(cleaning upkeep.Cleaning) {
	verb := "removed"
	if cleaning.DryRun {
		verb = "would remove"
	}
	var total, output int64
	for _, gone := range cleaning.Removed {
		total += gone.Bytes
		switch gone.Kind {
		case upkeep.LeftOutput:
			output += gone.Bytes
		case upkeep.LeftBranch:
			p.Line("%s branch %s", verb, gone.Path)
		default:
			p.Line("%s %s %s (%s)", verb, gone.Kind, gone.Path, size(gone.Bytes))
		}
		p.saved(gone)
	}
	if output > 0 {
		p.Line("%s the output of finished tasks (%s)", verb, size(output))
	}
	for _, kept := range cleaning.Kept {
		p.Line("kept %s %s: %s", kept.Kind, kept.Path, kept.Why)
		p.saved(kept)
	}
	if len(cleaning.Removed) == 0 {
		p.Line("nothing to remove")
	} else {
		p.Line("%s %s in all", verb, size(total))
	}
}

func (p *Page) saved(leftover upkeep.Leftover) {
	p.field("saved", restoreCommands(cmp.Or(leftover.Task, "saved"), leftover.Rescued))
	p.field("set aside", strings.Join(leftover.SetAside, "\n"))
}

func size(bytes int64) string { return humanize.Bytes(uint64(max(bytes, 0))) }

// Agents writes the agents that a task may name.
func (p *Page) Agents(known []draft.AgentInfo) {
	var rows [][]string
	for _, agent := range known {
		where := "not installed"
		if agent.Installed {
			where = strings.TrimSpace("installed " + agent.Path)
		}
		switch {
		case agent.Support == preset.Supported:
			where += fmt.Sprintf(" (%s)", agent.Version)
		case agent.Support == preset.Unknown:
			where += " (version unknown)"
		case agent.Support != "":
			where += fmt.Sprintf(" (%s, %s)", agent.Version, agent.Support)
		}
		rows = append(rows, []string{agent.Name, string(agent.Kind), strings.Join(agent.Options, ", "), where})
	}
	p.Table(rows)
}

// Transfer writes what a push or a fetch carried.
func (p *Page) Transfer(verb, preposition string, transfer upkeep.Transfer) {
	p.Line("%s %s %s %s", verb, text.Count(len(transfer.Runs), "run"), preposition, transfer.Remote)
	p.field("branches", strings.Join(transfer.Branches, "\n"))
}

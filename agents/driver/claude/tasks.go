package claude

import (
	"maps"
	"slices"

	"fanout/agents/driver/internal/stdio"
)

// tasks follows the commands and subagents that Claude Code runs in the background.
type tasks struct {
	// started holds each one's id, and whether it still runs.
	started map[string]bool
	// unnoticed says that one has ended since the model's last request. Claude Code then begins a turn to tell it.
	unnoticed bool
}

type taskEvent struct {
	ID     string `json:"task_id"`
	Status string
	Patch  struct{ Status string }
	// These mark Claude Code's own housekeeping.
	Ambient bool
	Hidden  bool `json:"skip_transcript"`
}

func (p *protocol) taskStarted(line []byte) {
	if task := stdio.Decode[taskEvent](line); !task.Ambient && !task.Hidden {
		p.started[task.ID] = true
		p.noteBackground()
	}
}

// taskUpdated catches a task that ends during a turn, for which older versions may send no notification.
func (p *protocol) taskUpdated(line []byte) {
	if status := stdio.Decode[taskEvent](line).Patch.Status; p.running && (status == "completed" || status == "failed") {
		p.taskEnded(line)
	}
}

func (p *protocol) taskEnded(line []byte) {
	task := stdio.Decode[taskEvent](line)
	if _, known := p.started[task.ID]; !known {
		return
	}
	p.started[task.ID] = false
	p.unnoticed = p.unnoticed || task.Status != "stopped"
	p.noteBackground()
	p.awaitNotice()
}

// noticed follows a request to the model, which tells it of all that has ended.
func (p *protocol) noticed() {
	p.unnoticed = false
	p.noteBackground()
}

// awaitNotice gives up on a turn that does not come, as for a task that belonged to a subagent.
func (p *protocol) awaitNotice() {
	if begun := p.begun; p.unnoticed && !p.running {
		p.After(startWait, func() {
			if p.begun == begun {
				p.noticed()
			}
		})
	}
}

func (p *protocol) noteBackground() {
	p.SetBackground(p.unnoticed || slices.Contains(slices.Collect(maps.Values(p.started)), true))
}

package dashboard

import (
	"fmt"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"fanout/agents"
	"fanout/orchestrate"
	"fanout/orchestrate/report"
	"fanout/refs"
)

// chain is a thousand tasks, each after the last, with text that is too long and would steer a terminal.
func chain() (snapshot orchestrate.Snapshot) {
	nasty := strings.Repeat("宽\x1b[2J\r\n\t", 100)
	for i := range 1000 {
		snapshot.Tasks = append(snapshot.Tasks, report.TaskReport{
			ID: fmt.Sprint("t", i), After: []string{fmt.Sprint("t", i-1)}, Status: refs.Waiting, Detail: nasty, Gem: nasty, Next: "send",
		})
	}
	snapshot.Runs = []report.RunReport{{Target: nasty}}
	snapshot.Pending = []report.Pending{{Task: "t999", Need: agents.Need{Cause: refs.Approval, Text: nasty}}}
	return snapshot
}

func TestTheViewFitsAnyScreen(t *testing.T) {
	for _, size := range []tea.WindowSizeMsg{{Width: 80, Height: 24}, {Width: 200, Height: 60}, {Width: 20, Height: 6}, {Width: 1, Height: 1}} {
		m := &model{}
		for _, msg := range []tea.Msg{size, chain(), key('G'), key('K'), key('z'), key('z'), key('a'), tea.PasteMsg{Content: strings.Repeat("\x1b[2J\n", 99)}} {
			m.Update(msg)
			screen := m.View().Content
			lines := strings.Split(screen, "\n")
			if len(lines) != size.Height || strings.ContainsAny(screen, "\x1b\r\t") {
				t.Fatalf("at %v, after a %T, it shows %q", size, msg, screen)
			}
			for _, line := range lines {
				if ansi.StringWidth(line) > size.Width {
					t.Fatalf("at %v, too wide: %q", size, line)
				}
			}
		}
		if screen := m.View().Content; size.Height >= 24 && !strings.Contains(screen, "… t999") {
			t.Errorf("at %v, the selected task is not shown:\n%s", size, screen)
		}
	}
}

func key(r rune) tea.KeyPressMsg { return tea.KeyPressMsg{Code: r, Text: string(r)} }

func TestTheSelectionStaysOnItsTask(t *testing.T) {
	m, shorter := &model{}, chain()
	shorter.Tasks = shorter.Tasks[1:]
	for _, msg := range []tea.Msg{chain(), key('j'), key('j'), shorter} {
		m.Update(msg)
	}
	if id := m.selected().ID; id != "t2" {
		t.Errorf("%s is selected", id)
	}
}

func TestACycleHidesNoTask(t *testing.T) {
	if rows := tree([]report.TaskReport{{ID: "a", After: []string{"b"}}, {ID: "b", After: []string{"a"}}}); len(rows) != 2 {
		t.Errorf("%d rows", len(rows))
	}
}

package dashboard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"fanout/cmd/render"
	"fanout/internal/text"
	"fanout/orchestrate/report"
	"fanout/refs"
)

// maxNeeds is how many of the tasks that need a person are listed on top.
const maxNeeds = 3

func (m *model) View() tea.View {
	width, height := cmp.Or(m.width, 80), cmp.Or(m.height, 24)
	lines := append([]string{m.header()}, m.body(width, height-2)...)
	lines = append(fit(lines, height-1), m.footer(width))
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, width, "…")
	}
	view := tea.NewView(strings.Join(lines, "\n"))
	view.AltScreen = true
	return view
}

// fit cuts or pads lines to a height.
func fit(lines []string, height int) []string {
	fitted := make([]string, max(height, 0))
	copy(fitted, lines)
	return fitted
}

func (m *model) body(width, height int) []string {
	switch {
	case m.helping:
		return strings.Split("\n"+help, "\n")
	case m.snapshot.Tasks == nil: // the first reading is under way
		return nil
	case len(m.snapshot.Runs) == 0:
		return []string{"", `no tasks yet; they appear here once you start some: git fanout run "a task"`}
	case len(m.rows) == 0:
		return m.pipelines()
	case m.zoomed:
		return m.paneLines(width, height)
	}
	needs, queue := m.needs(width), append(m.queue(width), m.pipelines()...)
	room := height - len(needs) - len(queue) - 1
	listed := max(1, min(len(m.rows), room/2))
	return slices.Concat(needs, m.tasks(width, listed), queue, m.paneLines(width, room-listed))
}

func (m *model) header() string {
	statuses := make([]refs.Status, len(m.snapshot.Tasks))
	for i, task := range m.snapshot.Tasks {
		statuses[i] = task.Status
	}
	var spent refs.Usage
	var targets []string
	for _, run := range m.snapshot.Runs {
		spent = spent.Plus(run.Usage)
		if run.Target != "" && !slices.Contains(targets, run.Target) {
			targets = append(targets, run.Target)
		}
	}
	title := strings.TrimSuffix("fanout on "+strings.Join(targets, ", "), " on ")
	return strings.Join(slices.DeleteFunc([]string{m.ink.Bold(text.Line(title, 30)), cost(spent), render.Tally(statuses)}, func(part string) bool { return part == "" }), "  ")
}

// cost is dollars where the agent reports them, and else tokens.
func cost(usage refs.Usage) string {
	switch tokens := usage.InputTokens + usage.OutputTokens; {
	case usage.USD > 0:
		return fmt.Sprintf("$%.2f", usage.USD)
	case tokens > 0:
		return fmt.Sprintf("%dk tok", (tokens+999)/1000)
	}
	return ""
}

// rule is a line across the screen, with a painted title.
func (m *model) rule(title string, width int) string {
	return m.ink.Faint("── ") + title + " " + m.ink.Faint(strings.Repeat("─", max(0, width-4-ansi.StringWidth(title))))
}

func (m *model) needs(width int) (lines []string) {
	for _, damage := range m.snapshot.Damage[:min(len(m.snapshot.Damage), 1)] {
		lines = append(lines, m.ink.Alert(text.Line(damage, width)))
	}
	var waiting, stuck []*report.TaskReport
	for _, r := range m.rows {
		if needsPerson(r.task) && r.task.Status == refs.Waiting {
			waiting = append(waiting, r.task)
		} else if needsPerson(r.task) {
			stuck = append(stuck, r.task)
		}
	}
	all := append(waiting, stuck...)
	if len(all) == 0 {
		return lines
	}
	lines = append(lines, m.rule(m.ink.Alert(fmt.Sprintf("needs you: %d", len(all))), width))
	for _, task := range all[:min(len(all), maxNeeds)] {
		what := cmp.Or(task.Detail, string(task.Status))
		if need := needOf(task); need.Text != "" {
			what = string(need.Cause) + ": " + need.Text
		}
		lines = append(lines, "  "+m.ink.Bold(text.Line(task.ID, width/3))+"  "+m.ink.Status(task.Status, text.Line(what, width)))
	}
	return lines
}

func (m *model) tasks(width, height int) []string {
	m.top = max(0, min(m.top, m.cursor, len(m.rows)-height), m.cursor-height+1)
	shown, title := m.rows[m.top:m.top+height], "tasks"
	if height < len(m.rows) {
		title = fmt.Sprintf("tasks %d-%d of %d", m.top+1, m.top+height, len(m.rows))
	}
	var rows [][]string
	for i, r := range shown {
		mark, name := "  ", text.Line(r.task.ID, width/4)
		if m.top+i == m.cursor {
			mark, name = m.ink.Bold("> "), m.ink.Bold(name)
		}
		rows = append(rows, []string{
			mark + m.ink.Faint(r.branches) + name, m.ink.Status(r.task.Status, text.Line(string(r.task.Status), 9)),
			text.Line(strings.Trim(r.task.Gem+"@"+r.task.Host, "@"), 16), render.Elapsed(r.task.Started, r.task.Ended), cost(r.task.Usage), m.remark(r.task, width),
		})
	}
	return append([]string{m.rule(title, width)}, m.ink.Columns(rows)...)
}

func (m *model) remark(task *report.TaskReport, width int) string {
	if len(task.Conflicts) == 0 {
		return m.ink.Faint(text.Line(cmp.Or(task.Detail, task.Summary), width))
	}
	var with []string
	for _, conflict := range task.Conflicts {
		with = append(with, conflict.With+" in "+strings.Join(conflict.Files, ", "))
	}
	return m.ink.Alert(text.Line("would conflict with "+strings.Join(with, "; "), width))
}

func (m *model) queue(width int) []string {
	var queued []string
	for _, task := range m.snapshot.Tasks {
		if task.Status == refs.Queued {
			queued = append(queued, task.ID)
		}
	}
	return []string{m.ink.Faint("  merge queue: ") + m.ink.Status(refs.Queued, text.Line(cmp.Or(strings.Join(queued, ", "), "empty"), width))}
}

func (m *model) pipelines() (lines []string) {
	const most = 3
	for _, run := range m.snapshot.Runs {
		if run.Pipeline != nil {
			lines = append(lines, m.ink.Faint("  pipeline: ")+render.Bar(run.Pipeline.Progress()))
		}
	}
	return text.Last(lines, most)
}

func (m *model) paneLines(width, height int) []string {
	task := m.selected()
	title := m.ink.Bold(text.Line(task.ID, width/2)) + " "
	for each := range tabs {
		if each == m.pane.tab {
			title += "[" + each.String() + "]"
		} else {
			title += m.ink.Faint(" " + each.String() + " ")
		}
	}
	lines := m.pane.lines
	// What a person is asked to decide is shown whole, however long.
	if need := needOf(task); need.Text != "" && m.pane.tab == screenTab {
		asked := ansi.Hardwrap(strings.ReplaceAll(text.Safe(strings.TrimSpace(string(need.Cause)+": "+need.Text+"\n"+need.Why)), "\t", " "), width, true)
		lines = slices.Clone(lines)
		for line := range strings.SplitSeq(asked, "\n") {
			lines = append(lines, m.ink.Alert(line))
		}
	}
	return append([]string{m.rule(title, width)}, m.pane.window(lines, max(0, height-1))...)
}

func (m *model) footer(width int) string {
	switch {
	case m.input != nil:
		label := m.ink.Bold(text.Line(m.input.label, width/2) + ": ")
		typed := strings.NewReplacer("\n", "↵", "\t", " ").Replace(text.Safe(m.input.text)) + "█"
		return label + ansi.TruncateLeft(typed, ansi.StringWidth(label+typed)-width+1, "")
	case m.message != "":
		return m.ink.Alert(text.Line(m.message, width))
	case m.helping:
		return m.ink.Faint("any key goes back")
	}
	var hints []string
	for _, hint := range append(m.actions(), "? keys", "q quit") {
		key, meaning, _ := strings.Cut(hint, " ")
		hints = append(hints, m.ink.Bold(key)+" "+m.ink.Faint(meaning))
	}
	return strings.Join(hints, "  ")
}

// actions are the keys that most suit the selected task.
func (m *model) actions() []string {
	switch task := m.selected(); {
	case task == nil:
		return nil
	case needOf(task).Cause == refs.Approval:
		return []string{"y approve", "n deny", "enter attach", "s stop", "tab view"}
	case task.Status == refs.Waiting:
		return []string{"a answer", "enter attach", "s stop", "tab view"}
	case task.Status == refs.Running:
		return []string{"a message", "enter attach", "s stop", "tab view"}
	case task.Status.Stuck():
		return []string{"m merge", "r retry", "a retry with a message", "tab view"}
	}
	return []string{"j/k select", "space next that needs you", "tab view"}
}

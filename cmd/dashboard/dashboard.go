// Package dashboard is the full-screen view of git fanout status --watch.
package dashboard

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	tea "charm.land/bubbletea/v2"

	"fanout/cmd/render"
	"fanout/orchestrate"
	"fanout/orchestrate/report"
	"fanout/refs"
)

// Show runs the dashboard on our terminal until the user leaves it.
func Show(ctx context.Context, service *orchestrate.Service, status report.Status, colours bool) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	m := &model{service: service, ink: render.NewInk(colours), colours: colours}
	program := tea.NewProgram(m)
	onOutput := func(key refs.Key) {
		// A worker may print far more often than we draw.
		if awaited := m.awaited.Load(); awaited != nil && *awaited == key && m.awaited.CompareAndSwap(awaited, nil) {
			program.Send(printed{})
		}
	}
	go func() {
		err := service.Snapshots(ctx, status, func(snapshot orchestrate.Snapshot) error { program.Send(snapshot); return nil }, onOutput)
		program.Send(ended{err})
	}()
	_, err := program.Run()
	if errors.Is(err, tea.ErrInterrupted) {
		err = nil
	}
	return errors.Join(err, m.failure)
}

// The messages, besides snapshots, keys and a pane's content.
type (
	// printed says that the selected task has new output.
	printed struct{}
	// second moves the clocks on.
	second struct{}
	// said is the outcome of an action.
	said string
	// ended says why there will be no more snapshots.
	ended struct{ err error }
)

type model struct {
	service       *orchestrate.Service
	ink           render.Ink
	colours       bool
	width, height int

	snapshot orchestrate.Snapshot
	rows     []row
	// cursor is the selected row, and top the first that is shown.
	cursor, top int
	pane        pane
	// awaited is the task whose next output we want to hear of.
	awaited atomic.Pointer[refs.Key]

	input                    *input
	message                  string
	zoomed, helping, ticking bool
	failure                  error
}

func (m *model) Init() tea.Cmd { return nil }

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
	case orchestrate.Snapshot:
		m.take(msg)
	case printed:
		m.pane.stale = true
	case content:
		m.pane.take(msg)
	case second:
		m.ticking = false
	case said:
		m.message = string(msg)
	case ended:
		m.failure, cmd = msg.err, tea.Quit
	case tea.PasteMsg:
		if m.input != nil {
			m.input.text += msg.Content
		}
	case tea.KeyPressMsg:
		cmd = m.press(msg)
	}
	return m, tea.Batch(cmd, m.loadPane(), m.tick())
}

// take shows a new snapshot. The selection stays on its task, so that no key lands on another than was meant.
func (m *model) take(snapshot orchestrate.Snapshot) {
	before := m.selected()
	m.snapshot = snapshot
	m.rows = tree(withRows(snapshot.Report))
	m.pane.stale = true
	if before == nil {
		m.cursor = len(m.rows) - 1
		if !m.selectNext(needsPerson) && !m.selectNext(func(task *report.TaskReport) bool { return task.Status == refs.Running }) {
			m.cursor = 0
		}
	} else {
		m.cursor = max(0, slices.IndexFunc(m.rows, func(r row) bool { return r.task.Key() == before.Key() }))
	}
}

func (m *model) selected() *report.TaskReport {
	if len(m.rows) == 0 {
		return nil
	}
	return m.rows[m.cursor].task
}

// selectNext selects the next task that is wanted, going round, and reports whether there is one.
func (m *model) selectNext(wanted func(*report.TaskReport) bool) bool {
	for i := range m.rows {
		if at := (m.cursor + 1 + i) % len(m.rows); wanted(m.rows[at].task) {
			m.cursor = at
			return true
		}
	}
	return false
}

func needsPerson(task *report.TaskReport) bool { return task.Next != "" }

// needOf is the most pressing need of a task's worker, if it has any.
func needOf(task *report.TaskReport) (need report.Pending) {
	if len(task.Needs) > 0 {
		return task.Needs[0]
	}
	return need
}

// tick keeps the clocks going while any is running.
func (m *model) tick() tea.Cmd {
	if m.ticking || !slices.ContainsFunc(m.rows, func(r row) bool { return !r.task.Started.IsZero() && r.task.Ended.IsZero() }) {
		return nil
	}
	m.ticking = true
	return tea.Tick(time.Second, func(time.Time) tea.Msg { return second{} })
}

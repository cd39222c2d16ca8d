package dashboard

import (
	"context"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"fanout/cmd/render"
	"fanout/orchestrate"
	"fanout/orchestrate/attend"
	"fanout/orchestrate/report"
	"fanout/refs"
)

// tab is one way of looking at a task.
type tab int

const (
	screenTab tab = iota
	diffTab
	logTab
	detailsTab
	tabs
)

func (t tab) String() string { return [tabs]string{"screen", "diff", "log", "details"}[t] }

// showsEnd reports whether the end of the text is the part to show.
func (t tab) showsEnd() bool { return t == screenTab || t == logTab }

// pause keeps a burst of output to one reading.
const pause = 50 * time.Millisecond

// maxPane is how many bytes of a log or a diff the pane holds.
const maxPane = 256 << 10

// subject is what the pane is about.
type subject struct {
	key refs.Key
	tab tab
}

// content is a subject's text, painted.
type content struct {
	subject
	lines []string
}

// pane shows the selected task. Its content is read in the background, one reading at a time.
type pane struct {
	content
	// scroll counts lines from the end at which the tab starts.
	scroll         int
	stale, loading bool
}

func (p *pane) take(read content) {
	p.loading = false
	if read.subject == p.subject {
		p.content = read
	}
}

func (p *pane) turnTo(wanted subject) {
	if wanted != p.subject {
		*p = pane{content: content{subject: wanted}, stale: true, loading: p.loading}
	}
}

func (p *pane) scrollDown(lines int) {
	if p.tab.showsEnd() {
		lines = -lines
	}
	p.scroll = max(0, p.scroll+lines)
}

// window returns the part of lines that a pane of that height shows.
func (p *pane) window(lines []string, height int) []string {
	spare := max(0, len(lines)-height)
	p.scroll = min(p.scroll, spare)
	first := p.scroll
	if p.tab.showsEnd() {
		first = spare - p.scroll
	}
	return lines[first:min(len(lines), first+height)]
}

func (m *model) loadPane() tea.Cmd {
	task := m.selected()
	if task == nil {
		return nil
	}
	m.pane.turnTo(subject{task.Key(), m.pane.tab})
	if !m.pane.stale || m.pane.loading {
		return nil
	}
	m.pane.stale, m.pane.loading = false, true
	wanted := m.pane.subject
	return func() tea.Msg {
		time.Sleep(pause)
		m.awaited.Store(&wanted.key)
		var out strings.Builder
		page := render.NewPage(&out, m.colours)
		if err := wanted.write(page, m.service, !task.Started.IsZero()); err != nil {
			page.Text(err.Error())
		}
		return content{wanted, strings.Split(strings.ReplaceAll(strings.TrimRight(out.String(), "\n"), "\t", "    "), "\n")}
	}
}

func (s subject) write(page *render.Page, service *orchestrate.Service, started bool) error {
	ctx, name := context.Background(), s.key.String()
	switch {
	case s.tab == detailsTab, s.tab == screenTab && !started:
		details, err := orchestrate.Peek(ctx, service, report.Show{Task: name})
		if err == nil {
			page.Details(details)
		}
		return err
	case s.tab == diffTab:
		patch, err := orchestrate.Peek(ctx, service, report.Diff{Task: name})
		page.Patch(patch.Diff[:min(len(patch.Diff), maxPane)])
		if len(patch.Diff) > maxPane {
			page.Line("… the rest: git fanout diff %s", patch.ID)
		} else if patch.Diff == "" && err == nil {
			page.Line("no changes")
		}
		return err
	case s.tab == screenTab:
		shown, err := orchestrate.Peek(ctx, service, attend.Screen{Task: name, OrLog: true})
		page.Text(shown.Screen[max(0, len(shown.Screen)-maxPane):])
		return err
	}
	logged, err := orchestrate.Peek(ctx, service, report.Log{Task: name})
	page.Text(logged.Log[max(0, len(logged.Log)-maxPane):])
	return err
}

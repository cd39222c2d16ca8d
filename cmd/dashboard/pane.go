package dashboard

import (
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"fanout/agents"
	"fanout/cmd/render"
	"fanout/orchestrate/attend"
	"fanout/orchestrate/project"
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

// endsInNews reports whether the end of the text is the part to show.
func (t tab) endsInNews() bool { return t == screenTab || t == logTab }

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
		p.content, p.scroll, p.stale = content{subject: wanted}, 0, true
	}
}

func (p *pane) scrollDown(lines int) {
	if p.tab.endsInNews() {
		lines = -lines
	}
	p.scroll = max(0, p.scroll+lines)
}

// window returns the part of lines that a pane of that height shows.
func (p *pane) window(lines []string, height int) []string {
	spare := max(0, len(lines)-height)
	p.scroll = min(p.scroll, spare)
	first := p.scroll
	if p.tab.endsInNews() {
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
		err := onTask(wanted.key, func(p *project.Project, task *refs.Task) error {
			return wanted.tab.write(page, p, task)
		})
		if err != nil {
			page.Text(err.Error())
		}
		return content{wanted, strings.Split(strings.ReplaceAll(strings.TrimRight(out.String(), "\n"), "\t", "    "), "\n")}
	}
}

func (t tab) write(page *render.Page, p *project.Project, task *refs.Task) error {
	switch {
	case t == detailsTab, task.Attempts == 0 && t == screenTab:
		page.Details(report.Show(p, task))
	case t == diffTab:
		var patch strings.Builder
		if _, err := report.Diff(p, &patch, task, false); err != nil {
			return err
		}
		page.Patch(patch.String()[:min(patch.Len(), maxPane)])
		if patch.Len() > maxPane {
			page.Line("… the rest: git fanout diff %s", task.ID)
		} else if patch.Len() == 0 {
			page.Line("no changes")
		}
	// Until setup is over there is no screen, and asking for it would wait.
	case t == screenTab && agents.Latest(p.Home, task).State().Phase == agents.Working:
		page.Text(attend.Screen(p, task))
	default:
		log := report.Transcript(p, task)
		page.Text(log[max(0, len(log)-maxPane):])
	}
	return nil
}

// onTask works on a task through a project of its own, since it runs beside the feed.
func onTask(key refs.Key, work func(*project.Project, *refs.Task) error) error {
	p, err := project.Open(".")
	if err != nil {
		return err
	}
	defer p.Close()
	task, err := p.Find(key.String())
	if err != nil {
		return err
	}
	return work(p, task)
}

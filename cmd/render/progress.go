package render

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"fanout/internal/text"
	"fanout/refs"
)

const (
	// maxLive is how many tasks the live part of the display shows.
	maxLive  = 12
	barPause = 5 * time.Second
	// redrawPause keeps a burst of changes to one redraw.
	redrawPause = 50 * time.Millisecond
)

// Progress shows a run as it goes: a line for each change, and at a terminal the tasks now at work beneath those.
type Progress struct {
	out      *os.File
	terminal bool

	mu sync.Mutex
	// page writes to unwritten, the lines that have yet to go out.
	page      *Page
	unwritten bytes.Buffer
	shown     map[refs.Key]lastShown
	runs      map[string]bool
	trouble   string
	// active and the tally of counts are the live part, and drawn its height on the screen.
	active map[refs.Key]*refs.Task
	counts map[refs.Status]int
	// bar takes the tally's place for a pipeline, and barPrinted is when it was last given a line of its own.
	bar        string
	barPrinted time.Time
	drawn      int
	redraw     *time.Timer
	due        bool
	// While a prompt is up, nothing is written over what the person types.
	prompting, closed bool
}

// lastShown is how a task last stood, and its place in the order in which the tasks were first seen.
type lastShown struct {
	place  int
	status refs.Status
	detail string
}

// NewProgress shows progress on out.
func NewProgress(out *os.File, terminal, colours bool) *Progress {
	p := &Progress{
		out: out, terminal: terminal, shown: map[refs.Key]lastShown{}, runs: map[string]bool{},
		active: map[refs.Key]*refs.Task{}, counts: map[refs.Status]int{},
	}
	p.page = NewPage(&p.unwritten, colours)
	p.redraw = time.AfterFunc(time.Hour, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.flush()
	})
	return p
}

// Show takes in the tasks that have changed. It does no harm to give it others too.
func (p *Progress) Show(trouble string, changed []*refs.Task) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if trouble != p.trouble && trouble != "" {
		p.page.Line("cannot write the records, and will keep trying: %s", trouble)
	}
	p.trouble = trouble
	first := len(p.shown) == 0
	var changes []*refs.Task
	for _, task := range changed {
		isNew := p.take(task)
		old := first && task.Status.Finished() && time.Since(task.Ended) > time.Second
		if isNew && !old && p.deservesLine(task) {
			changes = append(changes, task)
		}
	}
	slices.SortFunc(changes, p.byPlace)
	for _, task := range changes {
		p.page.painted(p.line(task, ""))
	}
	if !p.terminal {
		p.flush()
	} else if !p.due {
		p.due = true
		p.redraw.Reset(redrawPause)
	}
}

// take notes how a task stands, and reports whether that has changed.
func (p *Progress) take(task *refs.Task) bool {
	key := task.Key()
	before, known := p.shown[key]
	if known {
		p.counts[before.status]--
	} else {
		before.place = len(p.shown)
	}
	now := lastShown{before.place, task.Status, task.Detail}
	p.shown[key], p.runs[task.Run] = now, true
	p.counts[task.Status]++
	if underWay(task) || task.Status == refs.Waiting {
		p.active[key] = new(*task)
	} else {
		delete(p.active, key)
	}
	return now != before
}

func (p *Progress) byPlace(a, b *refs.Task) int {
	return p.shown[a.Key()].place - p.shown[b.Key()].place
}

// ShowBar takes in how far a pipeline has got. Away from a terminal it gets a line every so often, and at the end.
func (p *Progress) ShowBar(through, total int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	bar := Bar(through, total)
	if bar != p.bar && !p.terminal && (time.Since(p.barPrinted) > barPause || through == total) {
		p.barPrinted = time.Now()
		p.page.Text(bar)
	}
	p.bar = bar
}

func underWay(task *refs.Task) bool { return task.Status == refs.Running || task.Status == refs.Queued }

// deservesLine leaves out what the live part shows, and what a prompt will have settled before the line could be written.
func (p *Progress) deservesLine(task *refs.Task) bool {
	switch {
	case task.Status == refs.Pending || task.Status == refs.Ready && task.Cause == "":
		return false
	case task.Step != nil && (task.Status == refs.Completed || underWay(task)):
		return false
	case task.Cause == refs.Approval || task.Cause == refs.Question:
		return !p.prompting
	}
	return !underWay(task) || !p.terminal || task.Detail != ""
}

func (p *Progress) line(task *refs.Task, elapsed string) string {
	words := strings.Fields(elapsed + " " + text.Line(task.Detail, 300))
	return p.page.paint(statusStyle(task.Status), pad(string(task.Status), 10)) + p.page.paint(bold, task.ID) + "  " + strings.Join(words, " ")
}

// Follows reports whether a run is among those shown.
func (p *Progress) Follows(run string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.runs[run]
}

// Say adds a line.
func (p *Progress) Say(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.page.Text(line)
	p.flush()
}

// Prompt shows a prompt and holds back all else, until it is called again with another or with none.
func (p *Progress) Prompt(prompt string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || prompt == "" && !p.prompting {
		return
	}
	if p.prompting {
		_, _ = p.out.WriteString("\n")
	}
	p.prompting = prompt != ""
	if p.prompting {
		p.unwritten.WriteString(p.page.paint(yellow, prompt))
		p.write(nil)
	}
	p.flush()
}

// Close writes what is left, and takes the live part away.
func (p *Progress) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.redraw.Stop()
	if p.prompting {
		_, _ = p.out.WriteString("\n")
	}
	p.closed = true
	if len(p.shown) > 0 {
		p.unwritten.WriteString("\n")
	}
	p.write(nil)
}

func (p *Progress) flush() {
	p.due = false
	if p.prompting || p.closed {
		return
	}
	if !p.terminal {
		p.write(nil)
		return
	}
	var live []string
	active := slices.SortedFunc(maps.Values(p.active), p.byPlace)
	for _, task := range active[:min(len(active), maxLive)] {
		live = append(live, p.line(task, Elapsed(task.Started, time.Time{})))
	}
	p.write(append(live, p.page.paint(faint, cmp.Or(p.bar, tally(p.counts)))))
	p.redraw.Reset(time.Second)
}

// write replaces the live part on the screen, with the waiting lines above the new one.
func (p *Progress) write(live []string) {
	var screen bytes.Buffer
	if p.drawn > 0 {
		fmt.Fprintf(&screen, "\r\x1b[%dA\x1b[J", p.drawn)
	}
	_, _ = p.unwritten.WriteTo(&screen)
	width, height, _ := term.GetSize(int(p.out.Fd()))
	if height > 2 {
		live = text.Last(live, height-2)
	}
	for _, line := range live {
		screen.WriteString(ansi.Truncate(line, cmp.Or(width, 80)-1, "…") + "\n")
	}
	p.drawn = len(live)
	_, _ = screen.WriteTo(p.out)
}

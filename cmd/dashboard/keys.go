package dashboard

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"

	"fanout/orchestrate"
	"fanout/orchestrate/attend"
	"fanout/orchestrate/report"
	"fanout/orchestrate/steer"
	"fanout/refs"
)

const help = `j k, ↓ ↑      select a task; also PgDn, PgUp, g and G
space         select the next task that needs you
tab           its screen, diff, log or details
J K           scroll that; z gives it the whole screen

a             answer its question, send it a message, or follow it up
y             approve the call that it is held on
n             deny that call, with a reason if you like
enter         attach to its worker; Ctrl-] comes back
m             merge it
r             retry it, or resume it
s             stop it, resumably

q             leave; the work goes on`

func (m *model) press(key tea.KeyPressMsg) tea.Cmd {
	m.message = ""
	if m.input != nil {
		return m.edit(key)
	}
	if m.helping {
		m.helping = false
		return nil
	}
	switch key.String() {
	case "q", "ctrl+c":
		return tea.Quit
	case "ctrl+z":
		return tea.Suspend
	case "?":
		m.helping = true
	case "j", "down":
		m.move(1)
	case "k", "up":
		m.move(-1)
	case "pgdown":
		m.move(m.height / 3)
	case "pgup":
		m.move(-m.height / 3)
	case "g", "home":
		m.move(-len(m.rows))
	case "G", "end":
		m.move(len(m.rows))
	case "space":
		m.selectNext(needsPerson)
	case "tab", "right":
		m.pane.turnTo(subject{m.pane.key, (m.pane.tab + 1) % tabs})
	case "shift+tab", "left":
		m.pane.turnTo(subject{m.pane.key, (m.pane.tab + tabs - 1) % tabs})
	case "J":
		m.pane.scrollDown(m.height / 4)
	case "K":
		m.pane.scrollDown(-m.height / 4)
	case "z":
		m.zoomed = !m.zoomed
	default:
		if task := m.selected(); task != nil {
			return m.act(key.String(), task)
		}
	}
	return nil
}

func (m *model) move(rows int) { m.cursor = max(0, min(m.cursor+rows, len(m.rows)-1)) }

func (m *model) act(key string, task *report.TaskReport) tea.Cmd {
	// A decision names the call that is on the screen, so it cannot fall on one that has come since.
	held := needOf(task)
	if (key == "y" || key == "n") && held.Cause != refs.Approval {
		m.message = task.ID + " is not held on a call"
		return nil
	}
	name := task.Key().String()
	switch key {
	case "y":
		return request(m, task, attend.Decision{ID: held.ID, Allow: true}, "approved")
	case "n":
		m.input = &input{label: "deny " + task.ID + ", because", submit: func(reason string) tea.Cmd {
			return request(m, task, attend.Decision{ID: held.ID, Reason: reason}, "denied")
		}}
	case "a":
		m.input = &input{label: "to " + task.ID, submit: func(message string) tea.Cmd {
			return request(m, task, orchestrate.Send{Task: name, Text: message}, "sent")
		}}
	case "m":
		return request(m, task, steer.Merge{Names: []string{name}}, "sent to the merge queue")
	case "r":
		if task.Status == refs.Stopped || task.Status == refs.Waiting {
			return request(m, task, steer.Resume{Names: []string{name}}, "resumed")
		}
		return request(m, task, steer.Retry{Name: name}, "handed back to its worker")
	case "s":
		return request(m, task, steer.Stop{Names: []string{name}}, "stopped")
	case "enter":
		return attach(task)
	}
	return nil
}

// request does something to a task in the background, and says how that went.
func request[View any](m *model, task *report.TaskReport, asked orchestrate.Request[View], done string) tea.Cmd {
	return func() tea.Msg {
		view, err := orchestrate.Do(context.Background(), m.service, asked)
		if err != nil {
			return said(err.Error())
		}
		if acted, ok := any(view).(interface{ Empty() bool }); ok && acted.Empty() {
			return said(fmt.Sprintf("%s is %s, so there is nothing to do", task.ID, task.Status))
		}
		if sent, ok := any(view).(orchestrate.Sent); ok && sent.FollowUp != "" {
			return said(task.ID + " was completed, so a follow-up has been started")
		}
		return said(task.ID + ": " + done)
	}
}

// attach lends the terminal to git fanout attach.
func attach(task *report.TaskReport) tea.Cmd {
	program, err := os.Executable()
	if err != nil {
		return func() tea.Msg { return said(err.Error()) }
	}
	var complaint bytes.Buffer
	cmd := exec.Command(program, "attach", task.Key().String())
	cmd.Stderr = io.MultiWriter(os.Stderr, &complaint)
	return tea.ExecProcess(cmd, func(err error) tea.Msg {
		if err != nil {
			return said(strings.TrimPrefix(complaint.String(), "git fanout: "))
		}
		return said("left " + task.ID)
	})
}

// input is a line being typed.
type input struct {
	label, text string
	submit      func(string) tea.Cmd
}

func (m *model) edit(key tea.KeyPressMsg) (cmd tea.Cmd) {
	switch in := m.input; key.String() {
	case "enter":
		m.input, cmd = nil, in.submit(in.text)
	case "esc", "ctrl+c":
		m.input = nil
	case "backspace", "ctrl+h":
		_, size := utf8.DecodeLastRuneInString(in.text)
		in.text = in.text[:len(in.text)-size]
	case "ctrl+w":
		in.text = in.text[:strings.LastIndexByte(strings.TrimRight(in.text, " "), ' ')+1]
	case "ctrl+u":
		in.text = ""
	default:
		in.text += key.Text
	}
	return cmd
}

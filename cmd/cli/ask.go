package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"fanout/agents/driver/terminal"
	"fanout/cmd/render"
	"fanout/orchestrate"
	"fanout/orchestrate/attend"
	"fanout/orchestrate/report"
	"fanout/refs"
)

// canAsk reports whether a person is at our terminal: a job in the background would be stopped for reading it.
func canAsk() bool {
	group, err := unix.IoctlGetInt(int(os.Stdin.Fd()), unix.TIOCGPGRP)
	return isTerminal(os.Stderr) && isTerminal(os.Stdin) && (err != nil || group == syscall.Getpgrp())
}

// asker puts the workers' questions and approvals to the person at the terminal, one at a time.
type asker struct {
	live    *render.Progress
	changed chan struct{}
	lines   chan string
	done    chan struct{}
}

func newAsker(live *render.Progress) *asker {
	a := &asker{live: live, changed: make(chan struct{}, 1), lines: make(chan string), done: make(chan struct{})}
	go func() {
		// Lines are read all along, so that one typed before a question appears is not taken for its answer.
		for input := bufio.NewScanner(os.Stdin); input.Scan(); {
			a.lines <- input.Text()
		}
	}()
	go a.run()
	return a
}

func (a *asker) refresh() {
	select {
	case a.changed <- struct{}{}:
	default:
	}
}

func (a *asker) close() { close(a.done) }

func (a *asker) run() {
	var asked *report.Pending
	for {
		// A need that is passed over gives way to the one after it.
		var last report.Pending
		select {
		case <-a.done:
			return
		case line := <-a.lines:
			if asked != nil {
				if err := answer(*asked, strings.TrimSpace(line)); err != nil {
					a.live.Say(err.Error())
				}
				last, asked = *asked, nil
			}
		case <-a.changed:
		}
		pending, _ := orchestrate.Peek(context.Background(), service, report.ListPending{})
		pending = slices.DeleteFunc(pending, func(need report.Pending) bool {
			return need.Cause != refs.Approval && need.Cause != refs.Question || !a.live.Follows(need.Run)
		})
		switch {
		case asked != nil && slices.Contains(pending, *asked):
		case len(pending) > 0:
			asked = &pending[(slices.Index(pending, last)+1)%len(pending)]
			// Half a line that was meant for an earlier prompt must not approve this one.
			terminal.DiscardTyped(os.Stdin)
			a.live.Prompt(prompt(*asked))
		default:
			asked = nil
			a.live.Prompt("")
		}
	}
}

func prompt(need report.Pending) string {
	if need.Cause == refs.Question {
		return fmt.Sprintf("%s asks: %s\nYour answer: ", need.Task, need.Text)
	}
	choices := "[y]es, "
	if need.Signature != "" {
		choices += "[a]lways in this run, "
	}
	if need.Prefix != "" {
		choices += "always with the [p]refix `" + need.Prefix + "`, "
	}
	return fmt.Sprintf("%s wants to run: %s\n  %s\nApprove? %s[n]o and a reason: ", need.Task, need.Text, need.Why, choices)
}

// answer acts on a typed line. One that is no answer leaves the need to be asked again.
func answer(need report.Pending, line string) error {
	if line == "" {
		return nil
	}
	if need.Cause == refs.Question {
		_, err := orchestrate.Do(context.Background(), service, orchestrate.Send{Task: need.Run + "/" + need.Task, Text: line})
		return err
	}
	word, reason, _ := strings.Cut(line, " ")
	decision := attend.Decision{ID: need.ID}
	switch strings.ToLower(strings.TrimRight(word, ",:")) {
	case "y", "yes":
		decision.Allow = true
	case "a", "always":
		decision.Allow, decision.Always = true, true
	case "p", "prefix":
		decision.Allow, decision.Prefix = true, true
	case "n", "no":
		decision.Reason = reason
	default:
		return nil
	}
	if decision.Allow && reason != "" {
		return nil
	}
	_, err := orchestrate.Do(context.Background(), service, decision)
	return err
}

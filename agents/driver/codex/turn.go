package codex

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"fanout/agents/driver"
	"fanout/agents/driver/internal/stdio"
)

// Codex gives back the id of a message as it shows that to the model. These begin ours.
const (
	steeredID = "steered-"
	answerID  = "answer-"
)

// answer is the reply to a question that Codex does not wait on.
type answer struct{ id, text string }

// Prompt also carries the answers that the last turn ended too soon for.
func (p *protocol) Prompt(parts []stdio.Part) {
	for _, a := range p.answers {
		parts = append(parts, stdio.Part{Text: a.text})
	}
	p.answers = nil
	params := stdio.Object{"threadId": p.thread, "input": input(parts...)}
	if p.launch.Effort != "" {
		params["effort"] = p.launch.Effort
	}
	p.Call("turn/start", params, func(_ json.RawMessage, err error) {
		if err != nil {
			p.EndTurn(err)
		}
	})
}

func (p *protocol) Join(text string) { p.steer(steeredID, text) }

// steer returns the message's id. Codex drops one that an interrupt overtakes.
func (p *protocol) steer(kind, text string) string {
	p.messages++
	id, turn := kind+strconv.Itoa(p.messages), p.turns[p.thread]
	params := stdio.Object{"threadId": p.thread, "expectedTurnId": turn, "clientUserMessageId": id, "input": input(stdio.Part{Text: text})}
	p.Call("turn/steer", params, func(_ json.RawMessage, err error) {
		if err != nil && p.Busy() && p.turns[p.thread] == turn {
			p.CutShort()
		}
	})
	return id
}

// shown notes that the model is about to see a message.
func (p *protocol) shown(id string) {
	// A prompt that joins a turn under way has no other receipt.
	if _, running := p.turns[p.thread]; running {
		p.Accept()
	}
	if strings.HasPrefix(id, steeredID) {
		p.Emit(driver.Heard{})
	}
	p.answers = slices.DeleteFunc(p.answers, func(a answer) bool { return a.id == id })
}

// asked passes on a question of request_user_input_async. The turn goes on, and the answer joins it as a message.
func (p *protocol) asked(it item) {
	questions := make([]string, len(it.Questions))
	for i, q := range it.Questions {
		questions[i] = q.Title
		if len(q.Options) > 0 {
			questions[i] += " (" + strings.Join(q.Options, " / ") + ")"
		}
	}
	p.Ask(strings.Join(questions, "\n"), func(a driver.Answer) {
		if a.Text != "" {
			p.answers = append(p.answers, answer{p.steer(answerID, a.Text), a.Text})
		}
	})
}

func (p *protocol) Cancel() {
	for thread, turn := range p.turns {
		p.Call("turn/interrupt", stdio.Object{"threadId": thread, "turnId": turn}, nil)
	}
}

func (p *protocol) turnStarted(thread, turn string) {
	p.turns[thread] = turn
	if thread == p.thread {
		p.Accept()
	} else {
		p.SetBackground(true)
	}
}

func (p *protocol) turnCompleted(thread string, failure *turnError) {
	delete(p.turns, thread)
	switch {
	case thread != p.thread:
		_, ours := p.turns[p.thread]
		p.SetBackground(len(p.turns) > 1 || len(p.turns) == 1 && !ours)
	case failure != nil:
		if limit, ok := p.refusal(*failure); ok {
			p.Limit(limit)
		}
		p.EndTurn(errors.New(failure.Message))
	case len(p.answers) > 0 && !p.Interrupted():
		p.Prompt(nil)
	default:
		p.EndTurn(nil)
	}
}

func input(parts ...stdio.Part) []stdio.Object {
	items := make([]stdio.Object, len(parts))
	for i, part := range parts {
		items[i] = stdio.Object{"type": "text", "text": part.Text}
		if part.MediaType != "" {
			items[i] = stdio.Object{"type": "image", "url": "data:" + part.MediaType + ";base64," + part.Base64}
		}
	}
	return items
}

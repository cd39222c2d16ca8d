package claude

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"fanout/agents/driver"
	"fanout/agents/driver/internal/stdio"
)

// startWait is how long Claude Code may take to begin a turn for something that it has queued.
const startWait = 5 * time.Second

// turns joins Claude Code's turns into ours: a message that comes too late for one of them begins another.
type turns struct {
	// queued holds the messages that it has not taken up, oldest first.
	queued []queuedMessage
	// announces says that it tells when it takes one up. Older versions only echo it, as the model
	// begins to answer. So if a turn fails, we go by opener, the first that was queued as it began.
	announces bool
	opener    string
	// running says that one of its turns is under way, and begun counts those and our prompts.
	running bool
	begun   int
	// last is the result of its latest turn within ours.
	last result
}

type queuedMessage struct {
	uuid    string
	steered bool
}

type result struct {
	IsError  bool `json:"is_error"`
	Result   string
	Errors   []string
	Status   int  `json:"api_error_status"`
	Requests *int `json:"num_turns"`
	totals
}

func (p *protocol) Prompt(parts []stdio.Part) {
	p.begun++
	p.send(parts, false)
}

func (p *protocol) Join(text string) { p.send([]stdio.Part{{Text: text}}, true) }

func (p *protocol) send(parts []stdio.Part, steered bool) {
	content := make([]stdio.Object, len(parts))
	for i, part := range parts {
		content[i] = stdio.Object{"type": "text", "text": part.Text}
		if part.MediaType != "" {
			source := stdio.Object{"type": "base64", "media_type": part.MediaType, "data": part.Base64}
			content[i] = stdio.Object{"type": "image", "source": source}
		}
	}
	uuid := newUUID()
	p.queued = append(p.queued, queuedMessage{uuid, steered})
	p.Write(stdio.Object{"type": "user", "uuid": uuid, "message": stdio.Object{"role": "user", "content": content}})
}

// Cancel first takes back what is queued, which would outlive the interrupt and begin a turn.
func (p *protocol) Cancel() {
	p.withdraw()
	p.control(stdio.Object{"subtype": "interrupt"}, nil)
	if !p.running && p.Interrupted() {
		p.awaitTurn()
	}
}

func (p *protocol) withdraw() {
	for _, m := range p.queued {
		p.control(stdio.Object{"subtype": "cancel_async_message", "message_uuid": m.uuid}, func(response json.RawMessage, _ error) {
			i := slices.Index(p.queued, m)
			if i < 0 || !stdio.Decode[struct{ Cancelled bool }](response).Cancelled {
				return
			}
			if p.queued = slices.Delete(p.queued, i, i+1); len(p.queued) == 0 && !p.running {
				p.endTurn()
			}
		})
	}
}

func (p *protocol) lifecycle(line []byte) {
	p.announces = true
	event := stdio.Decode[struct {
		UUID  string `json:"command_uuid"`
		State string
	}](line)
	if event.State == "started" {
		p.takenUp(event.UUID)
	}
}

// takenUp notes that the model is about to be shown a message, and so all before it.
func (p *protocol) takenUp(uuid string) {
	count := slices.IndexFunc(p.queued, func(m queuedMessage) bool { return m.uuid == uuid }) + 1
	taken := p.queued[:count]
	p.queued = p.queued[count:]
	for _, m := range taken {
		p.running = true
		p.Accept()
		if m.steered {
			p.Emit(driver.Heard{})
		}
	}
}

// began notes the start of a turn, also of one that background work sets off.
func (p *protocol) began() {
	if !p.Opened() {
		return
	}
	p.running, p.last = true, result{}
	p.begun++
	if !p.announces && len(p.queued) > 0 {
		p.opener = p.queued[0].uuid
	}
	p.Accept()
}

func (p *protocol) result(r result) {
	if !p.Opened() {
		if err := r.err(); err != nil {
			p.Fail(err)
		}
		return
	}
	if r.IsError {
		p.takenUp(p.opener)
	}
	p.running, p.last = false, r
	p.settleSpending(r.totals)
	// After a resume, a turn with no request tells it of background work that did not survive.
	if empty := r.Requests != nil && *r.Requests == 0 && !r.IsError; empty || len(p.queued) > 0 {
		p.awaitTurn()
	} else {
		p.endTurn()
	}
}

// awaitTurn ends our turn unless Claude Code soon begins another of its own.
func (p *protocol) awaitTurn() {
	begun := p.begun
	p.After(startWait, func() {
		if p.begun == begun && !p.running {
			p.withdraw()
			p.queued = nil
			p.endTurn()
		}
	})
}

func (p *protocol) endTurn() {
	err := p.last.err()
	if err != nil {
		if limit, ok := p.refusal(p.last.Status, err.Error()); ok {
			p.Limit(limit)
		}
	}
	p.failure, p.last = "", result{}
	p.EndTurn(err)
	p.awaitNotice()
}

func (r result) err() error {
	if !r.IsError {
		return nil
	}
	return errors.New(cmp.Or(r.Result, strings.Join(r.Errors, "; "), "claude's turn failed"))
}

// Package acp drives agents through the Agent Client Protocol: Gemini CLI,
// opencode and Copilot CLI, each with its own dialect, and any custom command.
package acp

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"fanout/agents/driver"
	"fanout/agents/driver/internal/stdio"
)

// dialect is how one agent departs from the protocol, or fills its gaps. Every field is optional.
type dialect struct {
	// settings are chosen once the session is open.
	settings []setting
	// ownTools is set where the command line hands over the MCP server.
	ownTools bool
	// lateInput is set where a call's arguments can arrive after its permission request.
	lateInput bool
	// runningUsage is set where a turn reports the tokens of all turns so far.
	runningUsage bool
	// describe improves on the standard reading of a call.
	describe func(t *toolCall, standard driver.Call) driver.Call
	// free reports whether a call goes ahead without an Approval.
	free func(t *toolCall) bool
	// retry finds the sign of a failed model request in an update, and the wait until the next.
	retry func(u update) (failure string, wait time.Duration)
	// logged finds a failed model request in a line of stderr.
	logged func(line string) (failure string)
	// notice tells the CLI's own remarks from the model's words. A failure is one that ends the turn.
	notice func(text string) (notice, failure bool)
}

type protocol struct {
	*stdio.RPC
	dialect
	launch  driver.Launch
	session string
	images  bool

	// These last for one turn.
	calls   map[string]*toolCall
	speech  strings.Builder
	failure error

	used usage
	cost float64
}

type usage struct{ InputTokens, OutputTokens int64 }

// Start starts l.Command, an agent of which we know only that it speaks the protocol, and returns at once.
func Start(l driver.Launch) (driver.Driver, error) {
	return start(l, dialect{settings: modelSettings(l), free: namesOurTool}, l.Command)
}

func start(l driver.Launch, d dialect, command []string, env ...string) (driver.Driver, error) {
	p := &protocol{RPC: stdio.NewRPC(stdio.New(l)), dialect: d, launch: l, calls: map[string]*toolCall{}}
	if d.logged != nil {
		p.OnDiagnostic = func(line string) { p.retrying(d.logged(line), stdio.UnknownWait) }
	}
	return p.Start(p, command, env...)
}

func (p *protocol) Receive(line []byte) {
	p.Route(line, func(m stdio.Message) {
		switch m.Method {
		case "session/update":
			// Between turns come only replays of history, and lists of commands.
			if p.Busy() {
				p.updated(stdio.Decode[struct{ Update update }](m.Params).Update)
			}
		case "session/request_permission":
			p.permission(m)
		default:
			p.Ignore(m)
		}
	})
}

func (p *protocol) Prompt(parts []stdio.Part) {
	if !p.images && slices.ContainsFunc(parts, func(part stdio.Part) bool { return part.MediaType != "" }) {
		p.EndTurn(errors.New("attach: this agent takes no images"))
		return
	}
	blocks := make([]stdio.Object, len(parts))
	for i, part := range parts {
		blocks[i] = stdio.Object{"type": "text", "text": part.Text}
		if part.MediaType != "" {
			blocks[i] = stdio.Object{"type": "image", "mimeType": part.MediaType, "data": part.Base64}
		}
	}
	p.Call("session/prompt", stdio.Object{"sessionId": p.session, "prompt": blocks}, p.prompted)
	p.Accept() // The protocol has no receipt short of the turn's end.
}

func (p *protocol) Cancel() { p.Notify("session/cancel", stdio.Object{"sessionId": p.session}) }

func (p *protocol) prompted(result json.RawMessage, err error) {
	r := stdio.Decode[struct {
		StopReason string
		Usage      usage
	}](result)
	p.flushSpeech()
	p.spend(r.Usage)
	if err == nil {
		err = p.failure
	}
	if err != nil {
		p.noteRefusal(err)
	} else if r.StopReason != "end_turn" && r.StopReason != "cancelled" {
		err = fmt.Errorf("the agent stopped early: %s", r.StopReason)
	}
	p.failure = nil
	clear(p.calls)
	p.EndTurn(err)
}

func (p *protocol) spend(u usage) {
	if u == (usage{}) {
		return
	}
	if p.runningUsage {
		u, p.used = usage{max(0, u.InputTokens-p.used.InputTokens), max(0, u.OutputTokens-p.used.OutputTokens)}, u
	}
	p.Emit(driver.Spent{InputTokens: u.InputTokens, OutputTokens: u.OutputTokens, TotalUSD: p.cost})
}

// noteRefusal reads an error's code as an HTTP status, which is what Gemini CLI puts there.
func (p *protocol) noteRefusal(err error) bool {
	const authRequired = -32000
	limit, ok := stdio.Refusal(stdio.Code(err), err.Error())
	if !ok && stdio.Code(err) == authRequired {
		limit, ok = driver.Limited{Kind: driver.SignIn, Message: stdio.Brief(err.Error())}, true
	}
	if ok {
		p.Limit(limit)
	}
	return ok
}

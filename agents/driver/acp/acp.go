// Package acp drives agents through the Agent Client Protocol: Gemini CLI,
// opencode and Copilot CLI, each with its own dialect, and any custom command.
package acp

import (
	"errors"
	"slices"
	"strings"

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
	// requestSizes is set where a usage update follows each request with its tokens, of which a turn that is cut short reports none.
	requestSizes bool
	// writesItself reports whether a version that asks us to write a file also writes it, so that we need only acknowledge.
	writesItself func(version string) bool
	// describe improves on the standard reading of a call.
	describe func(t *toolCall, standard driver.Call) driver.Call
	// free reports whether a call goes ahead without an Approval.
	free func(t *toolCall) bool
	// unasked says what to make of a command or an edit that ran with no permission request. Without it, none is expected.
	unasked func(session string, call driver.Call) expectation
	// retry finds the sign of a failed model request in an update.
	retry func(u update) (failedRequest, bool)
	// logged reads a line of stderr.
	logged func(p *protocol, line string)
	// notice tells the CLI's own remarks from the model's words. A failure is one that ends the turn.
	notice func(text string) (notice, failure bool)
	// lastWord says who spoke last in a conversation, which settles whether such a failure is real.
	lastWord func(session string) speaker
	// check refuses a session in which we could not police the agent.
	check func(sessionState) error
	// fetch brings a conversation to this directory from the one where it was last held, and then calls load.
	fetch func(p *protocol, load func())
	// restore puts back a turn that the agent dropped as it was cut short. The conversation must be loaded again if it has changed.
	restore func(session string) (changed bool, err error)
}

type protocol struct {
	*stdio.RPC
	dialect
	launch  driver.Launch
	session string
	images  bool

	// version is the agent's own word.
	version string
	// asked holds the unfinished calls for which permission was requested. One may outlast its turn.
	asked map[string]bool
	// reloading is set while the agent replays its history in the middle of a turn.
	reloading bool
	meter     meter

	// These last for one turn.
	calls    map[string]*toolCall
	speech   strings.Builder
	failure  error
	answered bool
	sizes    int64
}

// Start starts l.Command, an agent of which we know only that it speaks the protocol, and returns at once.
func Start(l driver.Launch) (driver.Driver, error) {
	unasked := func(string, driver.Call) expectation { return expected }
	return start(l, dialect{settings: modelSettings(l), free: namesOurTool, unasked: unasked}, l.Command)
}

func start(l driver.Launch, d dialect, command []string, env ...string) (driver.Driver, error) {
	p := &protocol{dialect: d, launch: l, calls: map[string]*toolCall{}, asked: map[string]bool{}}
	p.RPC = stdio.NewRPC(stdio.New(l))
	if d.logged != nil {
		p.OnDiagnostic = func(line string) { d.logged(p, line) }
	}
	return p.Start(p, command, env...)
}

func (p *protocol) Receive(line []byte) {
	p.Route(line, func(m stdio.Message) {
		switch m.Method {
		case "session/update":
			// Between turns come only replays of history, and lists of commands.
			if p.Busy() && !p.reloading {
				p.updated(stdio.Decode[struct{ Update update }](m.Params).Update)
			}
		case "session/request_permission":
			p.permission(m)
		case "fs/write_text_file":
			if p.writesItself != nil && p.writesItself(p.version) {
				p.Reply(m, stdio.Object{})
			} else {
				p.Ignore(m)
			}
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

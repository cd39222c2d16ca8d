package acp

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"fanout/agents/driver"
	"fanout/agents/driver/internal/stdio"
)

const protocolVersion = 1

// setting is a choice among a session's options, which are known by their category.
type setting struct {
	// name is what the user calls it.
	name, category, value string
}

type sessionState struct {
	SessionID     string
	ConfigOptions []configOption
	// Models is offered by agents that predate config options.
	Models json.RawMessage
}

type configOption struct {
	ID, Category string
	Options      []struct{ Value, Description string }
}

func modelSettings(l driver.Launch) []setting {
	// The model comes first, since it decides which efforts there are.
	all := []setting{{"model", "model", l.Model}, {"effort", "thought_level", l.Effort}}
	return slices.DeleteFunc(all, func(s setting) bool { return s.value == "" })
}

func (p *protocol) Greet() {
	params := stdio.Object{
		"protocolVersion": protocolVersion, "clientCapabilities": stdio.Object{},
		"clientInfo": stdio.Object{"name": "git-fanout", "version": "1"},
	}
	p.handshake("initialize", params, func(result json.RawMessage) {
		agent := stdio.Decode[struct {
			ProtocolVersion   int
			AgentInfo         struct{ Version string }
			AgentCapabilities struct {
				LoadSession        bool
				PromptCapabilities struct{ Image bool }
			}
		}](result)
		p.images = agent.AgentCapabilities.PromptCapabilities.Image
		p.version = agent.AgentInfo.Version
		switch {
		case agent.ProtocolVersion != protocolVersion:
			p.Fail(fmt.Errorf("the agent speaks version %d of the Agent Client Protocol, not %d", agent.ProtocolVersion, protocolVersion))
		case p.launch.Session != "" && !agent.AgentCapabilities.LoadSession:
			p.Fail(errors.New("the agent cannot continue a conversation"))
		case p.launch.Session != "" && p.fetch != nil:
			p.fetch(p, p.openSession)
		default:
			p.openSession()
		}
	})
}

// sessionRequest asks for a conversation in the worktree: a new one, if session is empty.
func (p *protocol) sessionRequest(session string) (method string, params stdio.Object) {
	l := p.launch
	servers := []stdio.Object{}
	if len(l.Tools) > 0 && !p.ownTools {
		servers = append(servers, stdio.Object{"name": stdio.Server, "command": l.Tools[0], "args": l.Tools[1:], "env": []string{}})
	}
	if session == "" {
		return "session/new", stdio.Object{"cwd": l.Dir, "mcpServers": servers}
	}
	return "session/load", stdio.Object{"cwd": l.Dir, "mcpServers": servers, "sessionId": session}
}

func (p *protocol) openSession() {
	method, params := p.sessionRequest(p.launch.Session)
	p.handshake(method, params, func(result json.RawMessage) {
		state := stdio.Decode[sessionState](result)
		p.session = cmp.Or(p.launch.Session, state.SessionID)
		if p.check != nil {
			if err := p.check(state); err != nil {
				p.Fail(err)
				return
			}
		}
		p.configure(state, p.settings)
	})
}

// configure applies settings one after another, and then opens the conversation.
func (p *protocol) configure(state sessionState, settings []setting) {
	if len(settings) == 0 {
		p.Open(p.session)
		return
	}
	s := settings[0]
	next := func(result json.RawMessage) {
		if options := stdio.Decode[sessionState](result).ConfigOptions; options != nil {
			state.ConfigOptions = options
		}
		p.configure(state, settings[1:])
	}
	switch i := slices.IndexFunc(state.ConfigOptions, func(o configOption) bool { return o.Category == s.category }); {
	case i >= 0:
		p.handshake("session/set_config_option", stdio.Object{"sessionId": p.session, "configId": state.ConfigOptions[i].ID, "value": s.value}, next)
	case s.category == "model" && state.Models != nil:
		p.handshake("session/set_model", stdio.Object{"sessionId": p.session, "modelId": s.value}, next)
	default:
		p.Fail(fmt.Errorf("%s %q: the agent offers no such option", s.name, s.value))
	}
}

// handshake makes a call without which there is no conversation.
func (p *protocol) handshake(method string, params stdio.Object, then func(result json.RawMessage)) {
	p.Call(method, params, func(result json.RawMessage, err error) {
		if err == nil {
			then(result)
			return
		}
		if p.noteRefusal(err) {
			p.EndTurn(err)
		}
		p.Fail(fmt.Errorf("%s: %w", method, err))
	})
}

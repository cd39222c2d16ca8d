package acp

import (
	"reflect"
	"sync"
	"time"

	"fanout/agents/driver"
	"fanout/agents/driver/internal/stdio"
)

// inputWait bounds the wait for a call's arguments, which come within milliseconds if at all.
const inputWait = 2 * time.Second

type permissionRequest struct {
	ToolCall update
	Options  []struct{ OptionID, Kind string }
}

func (p *protocol) permission(m stdio.Message) {
	r := stdio.Decode[permissionRequest](m.Params)
	p.flushSpeech()
	t := p.track(r.ToolCall)
	p.asked[t.id] = true
	judge := sync.OnceFunc(func() {
		p.judge(t, func(allow bool) { p.Reply(m, stdio.Object{"outcome": r.outcome(allow, p.Interrupted())}) })
	})
	if p.lateInput && !t.started {
		t.waiting = judge
		p.After(inputWait, judge)
		return
	}
	judge()
}

func (p *protocol) judge(t *toolCall, reply func(allow bool)) {
	p.announce(t)
	switch call := p.call(t); {
	case p.free != nil && p.free(t), t.allowed != nil && reflect.DeepEqual(*t.allowed, call):
		reply(true)
	case p.launch.ReadOnly && call.Kind != driver.Read:
		p.Emit(driver.Did{Text: "denied, as the task is read-only"})
		reply(false)
	default:
		// The protocol has no place for the reason of a denial.
		p.Approve(call, func(a driver.Answer) {
			if a.Allow {
				t.allowed = &call
			}
			reply(a.Allow)
		})
	}
}

// outcome never picks an "always" option, which would hide later calls or change the user's settings.
func (r permissionRequest) outcome(allow, interrupted bool) stdio.Object {
	kind := "reject_once"
	if allow {
		kind = "allow_once"
	}
	for _, option := range r.Options {
		if option.Kind == kind && !interrupted {
			return stdio.Object{"outcome": "selected", "optionId": option.OptionID}
		}
	}
	return stdio.Object{"outcome": "cancelled"}
}

// expectation says how much it means that a call ran with no permission request.
type expectation int

const (
	// unexpected shows that the agent's approvals are off.
	unexpected expectation = iota
	// expected is how the agent treats such a call, which is then judged after the fact.
	expected
	// excused is a call on the agent's own files.
	excused
)

// checkAsked reports a command or an edit that has run, if we were never asked about it.
func (p *protocol) checkAsked(t *toolCall) {
	call := p.call(t)
	if p.asked[t.id] || call.Kind != driver.Execute && call.Kind != driver.Edit {
		return
	}
	how := unexpected
	if p.unasked != nil {
		how = p.unasked(p.session, call)
	}
	if how != excused {
		p.Emit(driver.Unasked{Call: call, Expected: how == expected})
	}
}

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
	switch call := p.call(t); {
	case p.free != nil && p.free(t), t.allowed != nil && reflect.DeepEqual(*t.allowed, call):
		reply(true)
	case p.launch.ReadOnly && call.Kind != driver.Read:
		p.Emit(driver.Did{Text: "denied, as the task is read-only: " + stdio.Show(call).Text})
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

package acp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"fanout/agents/driver"
	"fanout/agents/driver/internal/stdio"
)

// speaker is who had the last word in a conversation.
type speaker int

const (
	nobodyYet speaker = iota
	theModel
	theCLI
)

// An agent may write its record of a turn just after it has ended that.
const (
	recordPoll  = 50 * time.Millisecond
	recordPolls = 40
)

// prompted takes the reply that ends a turn.
func (p *protocol) prompted(result json.RawMessage, err error) {
	r := stdio.Decode[struct {
		StopReason string
		Usage      usage
	}](result)
	p.settleFailure(recordPolls, func() {
		p.flushSpeech()
		p.spendTurn(cmp.Or(r.Usage, usage{InputTokens: p.sizes}))
		if err = cmp.Or(err, p.failure); err != nil {
			p.noteRefusal(err)
		} else if r.StopReason != "end_turn" && r.StopReason != "cancelled" {
			err = fmt.Errorf("the agent stopped early: %s", r.StopReason)
		}
		if p.restore != nil && p.answered && (err != nil || r.StopReason == "cancelled") {
			p.keepTurn(err)
		} else {
			p.endTurn(err)
		}
	})
}

// settleFailure finds out whether a last message that reads like a failure was the model's own.
func (p *protocol) settleFailure(polls int, then func()) {
	if p.failure != nil && p.lastWord != nil {
		switch who := p.lastWord(p.session); {
		case who == theModel:
			p.retractFailure()
		case who == nobodyYet && polls > 0:
			p.After(recordPoll, func() { p.settleFailure(polls-1, then) })
			return
		}
	}
	then()
}

// keepTurn ends a turn that was cut short, once its calls are back in the conversation.
func (p *protocol) keepTurn(cause error) {
	changed, err := p.restore(p.session)
	if err == nil {
		p.Emit(driver.Kept{})
	}
	if err != nil || !changed {
		p.endTurn(cause)
		return
	}
	p.reloading = true
	method, params := p.sessionRequest(p.session)
	p.Call(method, params, func(_ json.RawMessage, err error) {
		p.reloading = false
		if err != nil {
			p.Emit(driver.Did{Text: stdio.Brief("the conversation could not be loaded again: " + err.Error())})
		}
		p.endTurn(cause)
	})
}

func (p *protocol) endTurn(err error) {
	p.failure = nil
	p.answered, p.sizes = false, 0
	clear(p.calls)
	p.EndTurn(err)
}

// noteRefusal reads an error's code as an HTTP status, which is what Gemini CLI puts there.
func (p *protocol) noteRefusal(err error) bool {
	const authRequired, anyFailure = -32000, 500
	status := stdio.Code(err)
	if status == anyFailure {
		status = 0
	}
	limit, ok := refusal(status, err.Error())
	if !ok && status == authRequired {
		limit, ok = driver.Limited{Kind: driver.SignIn, Message: stdio.Brief(err.Error())}, true
	}
	if ok {
		p.Limit(limit)
	}
	return ok
}

// refusal knows OpenAI's empty account by its message, since these agents drop its code.
// Google has the same words for a rate limit, and goes on to name itself.
func refusal(status int, message string) (driver.Limited, bool) {
	limit, ok := stdio.Refusal(status, message)
	if strings.Contains(message, "exceeded your current quota, please check your plan and billing") && !strings.Contains(message, "google") {
		limit.Kind = driver.NoCredit
	}
	return limit, ok
}

package acp

import "fanout/agents/driver"

type usage struct{ InputTokens, OutputTokens int64 }

func (u usage) plus(v usage) usage {
	return usage{u.InputTokens + v.InputTokens, u.OutputTokens + v.OutputTokens}
}

// meter counts what one process has used. An agent may tell that both by the request and by the turn,
// in either order, so each is summed apart and the larger counts.
type meter struct {
	byRequest, byTurn, reported usage
	cost                        float64
}

func (p *protocol) spendRequest(u usage, cost float64) {
	p.meter.byRequest = p.meter.byRequest.plus(u)
	p.spend(p.meter.byRequest, cost)
}

func (p *protocol) spendTurn(u usage) {
	if !p.runningUsage {
		u = p.meter.byTurn.plus(u)
	}
	p.meter.byTurn = u
	p.spend(u, 0)
}

// spend reports what is new in the tokens of this process, and in the cost of the whole conversation.
func (p *protocol) spend(total usage, cost float64) {
	m := &p.meter
	more := usage{max(0, total.InputTokens-m.reported.InputTokens), max(0, total.OutputTokens-m.reported.OutputTokens)}
	if more == (usage{}) && cost <= m.cost {
		return
	}
	m.reported, m.cost = m.reported.plus(more), max(m.cost, cost)
	p.Emit(driver.Spent{InputTokens: more.InputTokens, OutputTokens: more.OutputTokens, TotalUSD: m.cost})
}

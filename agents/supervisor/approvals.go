package supervisor

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"fanout/agents"
	"fanout/agents/driver"
	"fanout/agents/policy/userrules"
	"fanout/internal/disk"
	"fanout/internal/layout"
	"fanout/refs"
)

type heldCall struct {
	driver.Approval
	need agents.Need
	// entries counts those of the allow list by which it was last judged. The list only grows.
	entries int
}

// userRules are read once, so that a worker in the user's checkout cannot write its own.
func (h *session) userRules() userrules.Rules {
	if h.rules == nil {
		agent, _ := h.preset()
		h.rules = new(userrules.Load(agent.Name, h.Gem.Root, h.env))
	}
	return *h.rules
}

// judge allows a call, denies it, or holds it for a person.
func (h *session) judge(approval driver.Approval) {
	call := approval.Call
	verdict, signature := h.policy().Judge(call), h.signature(call)
	what := cmp.Or(call.Command, strings.TrimSpace(call.Tool+" "+strings.Join(call.Paths, " ")+" "+call.Detail))
	switch {
	// What a person has allowed the main agent may be a report, which is denied to a subagent.
	case verdict.Allow, h.alwaysAllowed(signature) && (!verdict.Deny || !call.Subagent):
		h.answer(approval, driver.Answer{Allow: true})
	case verdict.Deny:
		h.feed.line("! denied: " + what)
		h.deny(approval, what, verdict.Reason+".")
	default:
		need := agents.Need{
			Cause: refs.Approval, ID: strings.ToLower(rand.Text()[:6]), Text: what, Why: verdict.Reason,
			Signature: signature, Prefix: verdict.Prefix,
		}
		h.held = append(h.held, heldCall{approval, need, len(h.wishes.Allow)})
		h.feed.line(fmt.Sprintf("! approval %s: %s", need.ID, what))
	}
}

// signature is the same for the same call in any worktree. It is "" for one that names only its tool, and so could be any.
func (h *session) signature(call driver.Call) string {
	switch {
	case call.Command != "", len(call.Paths) > 0:
		call.Tool, call.Detail = "", ""
	case call.Detail == "", call.Detail == call.Tool:
		return ""
	}
	if call.Dir == h.dir() {
		call.Dir = ""
	}
	call.Subagent = false
	encoded, _ := json.Marshal(call)
	return layout.Digest(strings.ReplaceAll(string(encoded), h.dir(), "\x00"))
}

// alwaysAllowed reports whether a person has allowed a call for the rest of the run.
func (h *session) alwaysAllowed(signature string) bool {
	return signature != "" && disk.Exists(h.AlwaysAllowed(signature))
}

// releaseAllowed lets through the held calls that have since been allowed for the whole run.
func (h *session) releaseAllowed() {
	var still []heldCall
	for _, call := range h.held {
		isNews := call.entries != len(h.wishes.Allow)
		if h.alwaysAllowed(call.need.Signature) || isNews && h.policy().Judge(call.Call).Allow {
			h.feed.line("! approved " + call.need.ID)
			h.answer(call.Approval, driver.Answer{Allow: true})
			continue
		}
		call.entries = len(h.wishes.Allow)
		still = append(still, call)
	}
	h.held = still
}

func (h *session) answer(approval driver.Approval, answer driver.Answer) {
	h.noteActivity()
	h.noteError(h.worker.Answer(approval.ID, answer))
}

// decide carries out a person's decision on a held call.
func (h *session) decide(request agents.Request) error {
	i := slices.IndexFunc(h.held, func(call heldCall) bool { return call.need.ID == request.ID })
	if i < 0 {
		return fmt.Errorf("approval %s is no longer pending", request.ID)
	}
	call := h.held[i]
	if request.Always && call.need.Signature != "" {
		if err := disk.Write(h.AlwaysAllowed(call.need.Signature), []byte(call.need.Text)); err != nil {
			return err
		}
	}
	if request.Prefix && call.need.Prefix != "" {
		h.prefixes = append(h.prefixes, call.need.Prefix)
	}
	h.held = slices.Delete(h.held, i, i+1)
	if request.Allow {
		h.feed.line("! approved " + request.ID)
		h.answer(call.Approval, driver.Answer{Allow: true})
		return nil
	}
	h.feed.line("! denied " + request.ID + ". " + request.Text)
	h.deny(call.Approval, call.need.Text, strings.TrimSpace("The user denied this. "+request.Text))
	return nil
}

func (h *session) deny(approval driver.Approval, what, reason string) {
	h.answer(approval, driver.Answer{Text: reason})
	// ACP has no room for a reason, and some of its agents end their turn on a denial.
	if agent, _ := h.preset(); !agent.Reasons {
		h.inbox = append(h.inbox, &message{text: fmt.Sprintf("About `%s`: %s\nCarry on without it, or report that you are blocked.", what, reason)})
	}
}

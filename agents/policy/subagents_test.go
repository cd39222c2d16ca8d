package policy_test

import (
	"testing"

	"fanout/agents/driver"
	"fanout/agents/policy"
	"fanout/internal/settings"
)

func TestOnlyTheMainAgentMayReport(t *testing.T) {
	shell := func(command string) driver.Call { return driver.Call{Kind: driver.Execute, Command: command} }
	tool := func(name, input string) driver.Call {
		return driver.Call{Kind: driver.Other, Tool: name, Detail: input}
	}
	reports := []driver.Call{
		shell("git fanout done"), shell("make && git -C . fanout blocked why"), shell("sh -c '/bin/git-fanout done x'"),
		shell("quest_msg 'DONE: x'"), shell("quest_msg all 'BLOCKED: x'"), shell("git fanout say DONE: x"),
		tool("mcp__fanout__done", "{}"), tool("mcp__fanout__blocked", "{}"), tool("mcp__fanout__say", `{"text": "DONE: x"}`),
		tool("Bash", `{"command": "git fanout done"}`),
	}
	others := []driver.Call{shell("quest_msg 'not DONE: yet'"), shell("git fanout say done"), tool("mcp__fanout__say", `{"text": "hello"}`)}
	for _, mode := range []settings.Approval{settings.ApproveAll, settings.Smart, "manual"} {
		p := policy.Policy{Mode: mode, Worktree: t.TempDir()}
		for _, call := range reports {
			if p.Judge(call).Deny {
				t.Errorf("%s: the main agent is denied %+v", mode, call)
			}
			call.Subagent = true
			if verdict := p.Judge(call); verdict.Allow || !verdict.Deny {
				t.Errorf("%s: %+v gets %+v", mode, call, verdict)
			}
		}
		for _, call := range others {
			call.Subagent = true
			if verdict := p.Judge(call); !verdict.Allow {
				t.Errorf("%s: %+v gets %+v", mode, call, verdict)
			}
		}
	}
}

package supervisor

import (
	"testing"

	"fanout/agents"
	"fanout/agents/driver"
)

func TestAlwaysCoversOneCallAndNotItsTool(t *testing.T) {
	in := func(dir string, call driver.Call) string {
		return (&session{supervisor: &supervisor{Order: agents.Order{Dir: dir}}}).signature(call)
	}
	query := func(detail string) driver.Call {
		return driver.Call{Kind: driver.Other, Tool: "mcp__db__query", Detail: detail}
	}
	if in("/a", query("select /a/x")) != in("/b", query("select /b/x")) {
		t.Error("the same call differs between worktrees")
	}
	if in("/a", query("select")) == in("/a", query("drop")) {
		t.Error("two calls of one tool are taken for the same")
	}
	for _, call := range []driver.Call{query(""), query("mcp__db__query"), {Kind: driver.Edit, Tool: "Write"}} {
		if signature := in("/a", call); signature != "" {
			t.Errorf("%+v says too little to be remembered, but has the signature %s", call, signature)
		}
	}
}

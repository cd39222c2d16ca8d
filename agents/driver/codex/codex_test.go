package codex

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"fanout/agents/driver"
	"fanout/agents/driver/drivertest"
)

// opening returns the request that starts or resumes the thread.
func opening(t *testing.T, agent *drivertest.StandIn, fragments ...string) (*drivertest.Watched, string) {
	t.Helper()
	w := drivertest.Watch(t, Start, agent.Launch)
	w.Tell("hello")
	agent.Reply(agent.Expect(`"initialize"`), `"result":{}`)
	agent.Expect(`"initialized"`)
	agent.Reply(agent.Expect("config/read"), `"result":{}`)
	return w, agent.Expect(fragments...)
}

// working returns an agent in the middle of its first turn.
func working(t *testing.T) (*drivertest.StandIn, *drivertest.Watched) {
	t.Helper()
	agent := drivertest.NewStandIn(t, "codex")
	w, request := opening(t, agent, "thread/start", `"approvalPolicy":"untrusted"`, `"trust_level":"untrusted"`, "/bin/report")
	agent.Reply(request, `"result":{"thread":{"id":"T"}}`)
	drivertest.Want(w, driver.Opened{Session: "T"})
	agent.Expect("turn/start", `"text":"hello"`)
	agent.Say(`{"method":"turn/started","params":{"threadId":"T","turn":{"id":"1"}}}`)
	drivertest.Await[driver.Accepted](w)
	return agent, w
}

func TestATurn(t *testing.T) {
	agent, w := working(t)
	const usage = `{"method":"thread/tokenUsage/updated","params":{"threadId":"T",
		"tokenUsage":{"total":{"totalTokens":90},"last":{"inputTokens":7,"outputTokens":2}}}}`
	agent.Say(usage, usage, `{"method":"novelty"}`,
		`{"method":"item/completed","params":{"threadId":"subagent","item":{"type":"agentMessage","text":"aside"}}}`,
		`{"method":"turn/completed","params":{"threadId":"subagent","turn":{}}}`,
		`{"method":"item/completed","params":{"threadId":"T","item":{"type":"agentMessage","text":"hi"}}}`,
		`{"id":"x","method":"novel/request"}`)
	drivertest.Want(w, driver.Spent{InputTokens: 7, OutputTokens: 2})
	drivertest.Want(w, driver.Said{Text: "hi"})
	agent.Expect(`"id":"x"`, "-32601")
	w.Stop()
	agent.Expect("turn/interrupt", `"turnId":"1"`)
	agent.Say(`{"method":"turn/completed","params":{"threadId":"T","turn":{"status":"interrupted"}}}`)
	drivertest.Want(w, driver.TurnEnded{})
	if spent := drivertest.All[driver.Spent](w); len(spent) != 1 {
		t.Errorf("one request was counted as %v", spent)
	}
}

func TestApprovals(t *testing.T) {
	agent, w := working(t)
	agent.Say(`{"id":0,"method":"item/commandExecution/requestApproval",
		"params":{"threadId":"T","turnId":"1","kind":"command","command":"/bin/bash -lc 'rm x'","cwd":"/other"}}`)
	w.Settle(w.WantCall(driver.Call{Kind: driver.Execute, Tool: "exec_command", Command: "rm x", Dir: "/other"}), false, "keep it")
	agent.Reply(agent.Expect("turn/steer", "keep it"), `"result":{}`)
	agent.Expect(`"id":0`, `"decline"`)

	agent.Say(`{"method":"item/started","params":{"threadId":"T","item":{"type":"fileChange","id":"e",
		"changes":[{"path":"/a","kind":{"move_path":"/b"}},{"path":"/c"}]}}}`,
		`{"id":1,"method":"item/fileChange/requestApproval","params":{"threadId":"T","itemId":"e"}}`)
	w.Settle(w.WantCall(driver.Call{Kind: driver.Edit, Tool: "apply_patch", Paths: []string{"/a", "/b", "/c"}}), true, "")
	agent.Expect(`"id":1`, `"accept"`)

	agent.Say(`{"id":2,"method":"item/fileChange/requestApproval","params":{"itemId":"unannounced"}}`)
	if call := drivertest.Await[driver.Approval](w).Call; call.Kind != driver.Other {
		t.Errorf("an edit of unknown files is %+v", call)
	}

	agent.Say(`{"id":3,"method":"item/permissions/requestApproval","params":{"permissions":{"network":{"enabled":true}}}}`)
	agent.Expect(`"id":3`, `"permissions":{}`)

	agent.Say(`{"id":4,"method":"item/tool/requestUserInput","params":{"questions":[{"id":"q","question":"Which?"}]}}`)
	w.Settle(drivertest.Await[driver.Question](w).ID, true, "That one")
	agent.Expect(`"q":{"answers":["That one"]}`)
}

func TestAUsageLimitSaysWhenItResets(t *testing.T) {
	agent, w := working(t)
	resets := time.Unix(time.Now().Unix()+3600, 0)
	agent.Say(fmt.Sprintf(`{"method":"account/rateLimits/updated","params":{"rateLimits":{
		"primary":{"usedPercent":100,"resetsAt":%d},"secondary":{"usedPercent":40,"resetsAt":%d}}}}`, resets.Unix(), resets.Unix()+999),
		`{"method":"turn/completed","params":{"threadId":"T","turn":{"error":{"message":"Later","codexErrorInfo":"usageLimitExceeded"}}}}`)
	drivertest.Want(w, driver.Limited{Message: "Later", Resets: resets})
}

func TestAFailedResume(t *testing.T) {
	agent := drivertest.NewStandIn(t, "codex")
	agent.Launch.Session, agent.Launch.ReadOnly = "gone", true
	w, request := opening(t, agent, "thread/resume", `"sandbox":"read-only"`, `"sandbox_approval":false`)
	agent.Reply(request, `"error":{"code":-32600,"message":"no rollout found"}`)
	if err := drivertest.Await[driver.Exited](w).Err; err == nil || !strings.Contains(err.Error(), "no rollout found") || len(w.Seen) != 1 {
		t.Errorf("got %v", w.Seen)
	}
}

func TestUnwrap(t *testing.T) {
	for command, script := range map[string]string{
		`/bin/bash -lc ls`:                "ls",
		"/bin/zsh -c 'a; b\nc'":           "a; b\nc",
		`/bin/bash -lc "a \"b\" \\ "'$c'`: `a "b" \ $c`,
	} {
		if got := unwrap(command); got != script {
			t.Errorf("unwrap(%s) = %s, want %s", command, got, script)
		}
	}
	for _, whole := range []string{`./bash -lc ls`, `/tmp/bash -lc ls`, `bash -lc ls extra`, `bash -lc ls;rm`, `bash -lc "$(rm)"`, `bash -lc 'ls`, `python -c ls`, ``} {
		if got := unwrap(whole); got != whole {
			t.Errorf("unwrap(%s) = %s, want it whole", whole, got)
		}
	}
}

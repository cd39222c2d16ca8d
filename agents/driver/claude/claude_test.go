package claude_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"fanout/agents/driver"
	"fanout/agents/driver/claude"
	"fanout/agents/driver/drivertest"
)

const (
	greeted = `{"type":"control_response","response":{"subtype":"success","request_id":"1"}}`
	began   = `{"type":"system","subtype":"init"}`
)

// working returns an agent in the middle of its first turn.
func working(t *testing.T) (*drivertest.StandIn, *drivertest.Watched) {
	t.Helper()
	agent := drivertest.NewStandIn(t, "claude")
	w := drivertest.Watch(t, claude.Start, agent.Launch)
	w.Tell("hello")
	agent.Expect(`"subtype":"initialize"`, "PreToolUse")
	agent.Say(greeted)
	// It takes a message up by repeating it.
	agent.Say(began, strings.TrimSpace(agent.Expect(`"text":"hello"`)))
	drivertest.Await[driver.Accepted](w)
	return agent, w
}

// hook announces a call, and gives the cost that the driver asks for before it passes that on.
func hook(t *testing.T, agent *drivertest.StandIn, cwd, tool, input string) {
	t.Helper()
	agent.Say(fmt.Sprintf(`{"type":"control_request","request_id":"h","request":{"subtype":"hook_callback",
		"input":{"cwd":%q,"tool_name":%q,"tool_use_id":"u1","tool_input":%s}}}`, cwd, tool, input))
	reply(t, agent, "get_session_cost", `{"text":"Total cost: $0.25"}`)
}

func reply(t *testing.T, agent *drivertest.StandIn, subtype, response string) {
	t.Helper()
	var request struct {
		ID string `json:"request_id"`
	}
	if err := json.Unmarshal([]byte(agent.Expect(subtype)), &request); err != nil {
		t.Fatal(err)
	}
	agent.Say(fmt.Sprintf(`{"type":"control_response","response":{"request_id":%q,"response":%s}}`, request.ID, response))
}

func canUse(use, tool, input string) string {
	return fmt.Sprintf(`{"type":"control_request","request_id":"c","request":{"subtype":"can_use_tool",
		"tool_use_id":%q,"tool_name":%q,"input":%s}}`, use, tool, input)
}

func TestATurn(t *testing.T) {
	agent, w := working(t)
	if session := drivertest.All[driver.Opened](w)[0].Session; !slices.Contains(agent.Args, "--session-id="+session) {
		t.Errorf("opened %q, but started %q", session, agent.Args)
	}
	long := strings.Repeat("x", 1<<20)
	agent.Say(`not JSON`, `{"type":"novelty","message":7}`,
		`{"type":"assistant","parent_tool_use_id":"u","message":{"content":[{"type":"text","text":"a subagent"}]}}`,
		`{"type":"assistant","message":{"content":[{"type":"text","text":"`+long+`"}]}}`,
		`{"type":"result","total_cost_usd":0.5,"modelUsage":{"m":{"inputTokens":1,"cacheReadInputTokens":2,"outputTokens":4}}}`)
	drivertest.Want(w, driver.Said{Text: long})
	drivertest.Want(w, driver.Spent{InputTokens: 3, OutputTokens: 4, TotalUSD: 0.5})
	drivertest.Want(w, driver.TurnEnded{})

	agent.Say(began) // Unprompted.
	drivertest.Await[driver.Accepted](w)
	agent.Exit()
	drivertest.Want(w, driver.Exited{Code: drivertest.StandInExit})
	if _, open := <-w.Events(); open || w.Send("more") == nil {
		t.Error("the driver outlives its agent")
	}
}

func TestACallIsJudgedOnce(t *testing.T) {
	agent, w := working(t)
	hook(t, agent, "/elsewhere", "Bash", `{"command":"make"}`)
	drivertest.Want(w, driver.Spent{TotalUSD: 0.25})
	call := driver.Call{Kind: driver.Execute, Tool: "Bash", Command: "make", Dir: "/elsewhere"}
	w.Settle(w.WantCall(call), true, "")
	agent.Expect(`"response":{}`)
	agent.Say(canUse("u1", "Bash", `{"command":"make"}`))
	agent.Expect(`"behavior":"allow"`, `"updatedInput":{"command":"make"}`)

	agent.Say(canUse("missed-the-hook", "Bash", `{"command":"make"}`))
	id := w.WantCall(call)
	w.Settle(id, false, "not now")
	agent.Expect(`"behavior":"deny"`, "not now")
	if w.Answer(id, driver.Answer{Allow: true}) == nil {
		t.Error("a denied call was answered again")
	}

	agent.Say(canUse("u2", "mcp__fanout__done", `{}`))
	agent.Expect(`"behavior":"allow"`)
}

func TestACallWaitsForTheRestOfItsAnswer(t *testing.T) {
	agent, w := working(t)
	const hook = `{"type":"control_request","request_id":%q,"request":{"subtype":"hook_callback","input":{"tool_name":"Bash","tool_input":{"command":%[1]q}}}}`
	agent.Say(`{"type":"stream_event","event":{"type":"message_start","message":{"id":"m","usage":{"input_tokens":3}}}}`,
		fmt.Sprintf(hook, "withdrawn"), fmt.Sprintf(hook, "make"), `{"type":"control_cancel_request","request_id":"withdrawn"}`,
		`{"type":"stream_event","event":{"type":"message_delta","usage":{"output_tokens":4}}}`,
		`{"type":"stream_event","event":{"type":"message_stop"}}`)
	reply(t, agent, "get_session_cost", `{"text":"Estimated cost: $1.50"}`)
	drivertest.Want(w, driver.Spent{InputTokens: 3, OutputTokens: 4, TotalUSD: 1.5})
	w.WantCall(driver.Call{Kind: driver.Execute, Tool: "Bash", Command: "make"})
}

func TestCallsAreDescribed(t *testing.T) {
	agent, w := working(t)
	for input, want := range map[string]driver.Call{
		`{"file_path":"link/../a"}`:                         {Kind: driver.Edit, Tool: "Edit", Paths: []string{"/w/link/../a"}},
		`{"file_path":"~/.ssh/config"}`:                     {Kind: driver.Read, Tool: "Read", Paths: []string{"~/.ssh/config"}},
		`{"pattern":"/etc/*"}`:                              {Kind: driver.Read, Tool: "Glob", Paths: []string{"/w", "/etc/*"}},
		`{"command":"ls","dangerouslyDisableSandbox":true}`: {Kind: driver.Other, Tool: "Bash"},
		`{}`: {Kind: driver.Other, Tool: "mcp__fanout__other__done"},
	} {
		if want.Kind == driver.Other {
			want.Detail = input
		}
		hook(t, agent, "/w", want.Tool, input)
		w.Settle(w.WantCall(want), false, "why not")
		agent.Expect(`"permissionDecision":"deny"`, "why not")
	}
}

func TestABadKeyCutsTheRetriesShort(t *testing.T) {
	agent, w := working(t)
	const retry = `{"type":"system","subtype":"api_retry","error":"authentication_failed","error_status":401,"retry_delay_ms":500}`
	agent.Say(retry, retry)
	agent.Expect(`"subtype":"interrupt"`)
	agent.Say(`{"type":"result","is_error":true,"errors":["aborted"]}`)
	drivertest.Want(w, driver.Limited{Kind: driver.SignIn, Message: "authentication_failed (HTTP 401)"})
	if drivertest.Await[driver.TurnEnded](w).Err == nil {
		t.Error("the turn did not fail")
	}
}

func TestABriefRateLimitPasses(t *testing.T) {
	agent, w := working(t)
	agent.Say(`{"type":"system","subtype":"api_retry","error":"rate_limit","error_status":429,"retry_delay_ms":500}`, `{"type":"result"}`)
	drivertest.Want(w, driver.TurnEnded{})
}

func TestAUsageLimitSaysWhenItResets(t *testing.T) {
	agent, w := working(t)
	resets := time.Unix(time.Now().Unix()+3600, 0)
	agent.Say(fmt.Sprintf(`{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":%d}}`, resets.Unix()),
		`{"type":"assistant","error":"rate_limit","message":{"content":[{"type":"text","text":"Come back later"}]}}`,
		`{"type":"result","subtype":"success","is_error":true,"api_error_status":429,"result":"Come back later"}`)
	drivertest.Want(w, driver.Limited{Message: "Come back later", Resets: resets})
	if said := drivertest.All[driver.Said](w); said != nil {
		t.Errorf("the failure passed for the model's words: %v", said)
	}
}

func TestAnInterruptBeforeTheHandshakeDropsTheMessage(t *testing.T) {
	agent := drivertest.NewStandIn(t, "claude")
	w := drivertest.Watch(t, claude.Start, agent.Launch)
	w.Tell("dropped")
	w.Stop()
	drivertest.Want(w, driver.TurnEnded{})
	prompt := "/cost " + strings.Repeat("\"é\"\n", 50_000)
	w.Tell(prompt)
	agent.Expect("initialize")
	agent.Say(greeted)
	var sent struct {
		Message struct{ Content []struct{ Text string } }
	}
	if err := json.Unmarshal([]byte(agent.Expect()), &sent); err != nil {
		t.Fatal(err)
	}
	if text := sent.Message.Content[0].Text; !strings.HasSuffix(text, prompt) || text[0] == '/' {
		t.Errorf("sent %.40q", text)
	}
}

func TestAFailedStartGivesTheAgentsLastWords(t *testing.T) {
	agent := drivertest.NewStandIn(t, "claude")
	agent.Launch.Session = "gone"
	w := drivertest.Watch(t, claude.Start, agent.Launch)
	agent.Log("No conversation found")
	agent.Exit()
	if err := drivertest.Await[driver.Exited](w).Err; err == nil || !strings.Contains(err.Error(), "No conversation found") || len(w.Seen) != 1 {
		t.Errorf("got %v", w.Seen)
	}
}

func TestATaskMayEndDuringATurnWithNoNotification(t *testing.T) {
	agent, w := working(t)
	agent.Say(`{"type":"system","subtype":"task_started","task_id":"a"}`,
		`{"type":"system","subtype":"task_updated","task_id":"a","patch":{"status":"completed"}}`,
		`{"type":"system","subtype":"status","status":"requesting"}`, `{"type":"result"}`)
	drivertest.Want(w, driver.TurnEnded{})
}

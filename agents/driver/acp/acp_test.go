package acp_test

import (
	"fmt"
	"strings"
	"testing"

	"fanout/agents/driver"
	"fanout/agents/driver/acp"
	"fanout/agents/driver/drivertest"
)

const (
	capable = `"result":{"protocolVersion":1,"agentCapabilities":{"loadSession":true}}`
	options = `"configOptions":[{"id":"m","category":"mode","options":[{"description":"A worker of git fanout"}]},{"id":"p","category":"permissions"}]`
	ended   = `"result":{"stopReason":"end_turn"}`
)

func custom(t *testing.T) *drivertest.StandIn {
	t.Helper()
	agent := drivertest.NewStandIn(t, "custom")
	agent.Launch.Command = []string{"custom", "--acp"}
	return agent
}

// working returns a driver in the middle of its first turn, and that turn's request.
func working(t *testing.T, start func(driver.Launch) (driver.Driver, error), agent *drivertest.StandIn) (*drivertest.Watched, string) {
	t.Helper()
	w := drivertest.Watch(t, start, agent.Launch)
	w.Tell("hello")
	agent.Reply(agent.Expect(`"initialize"`), capable)
	agent.Reply(agent.Expect("session/new"), `"result":{"sessionId":"S",`+options+`}`)
	request := agent.Expect()
	for ; strings.Contains(request, "set_config_option"); request = agent.Expect() {
		agent.Reply(request, `"result":{}`)
	}
	drivertest.Want(w, driver.Opened{Session: "S"})
	drivertest.Await[driver.Accepted](w)
	return w, request
}

func update(kind, fields string) string {
	return fmt.Sprintf(`{"method":"session/update","params":{"update":{"sessionUpdate":%q,%s}}}`, kind, fields)
}

func chunk(text string) string {
	return update("agent_message_chunk", fmt.Sprintf(`"content":{"type":"text","text":%q}`, text))
}

func permission(call string) string {
	return `{"id":9,"method":"session/request_permission","params":{"toolCall":{` + call + `},"options":[
		{"optionId":"always","kind":"allow_always"},{"optionId":"yes","kind":"allow_once"},{"optionId":"no","kind":"reject_once"}]}}`
}

func TestATurn(t *testing.T) {
	agent := custom(t)
	w, prompt := working(t, acp.Start, agent)
	agent.Say(chunk("Hel"), update("novelty", `"content":3`), chunk("lo."),
		update("tool_call", `"toolCallId":"1","title":"Look"`), chunk("Bye."),
		update("usage_update", `"cost":{"amount":0.25,"currency":"USD"}`),
		`{"id":"f","method":"fs/write_text_file","params":{}}`)
	agent.Expect(`"id":"f"`, "-32601")
	agent.Reply(prompt, `"result":{"stopReason":"max_tokens","usage":{"inputTokens":5,"outputTokens":6}}`)
	drivertest.Want(w, driver.Said{Text: "Hello."})
	drivertest.Want(w, driver.Said{Text: "Bye."})
	drivertest.Want(w, driver.Spent{InputTokens: 5, OutputTokens: 6, TotalUSD: 0.25})
	if err := drivertest.Await[driver.TurnEnded](w).Err; err == nil || !strings.Contains(err.Error(), "max_tokens") {
		t.Errorf("the turn ended with %v", err)
	}
}

func TestEachChunkIsASignOfLife(t *testing.T) {
	agent := custom(t)
	w, _ := working(t, acp.Start, agent)
	for _, text := range []string{"Still", " at", " it"} {
		agent.Say(chunk(text))
		drivertest.Want(w, driver.Did{})
	}
}

func TestPermissions(t *testing.T) {
	agent := custom(t)
	w, prompt := working(t, acp.Start, agent)
	agent.Say(update("tool_call", `"toolCallId":"1","kind":"move","locations":[{"path":"/a"}]`),
		permission(`"toolCallId":"1","content":[{"type":"diff","path":"/b"}]`))
	w.Settle(w.WantCall(driver.Call{Kind: driver.Edit, Tool: "move", Paths: []string{"/a", "/b"}}), true, "")
	agent.Expect(`"optionId":"yes"`)

	agent.Say(permission(`"toolCallId":"2","title":"mcp__fanout__done"`))
	agent.Expect(`"optionId":"yes"`)

	// A title is prose: it is taken neither for a command nor, on a command, for our tool.
	agent.Say(permission(`"toolCallId":"3","kind":"execute","title":"fanout done"`))
	w.WantCall(driver.Call{Kind: driver.Other, Tool: "execute", Detail: "fanout done"})
	w.Stop()
	agent.Expect("session/cancel")
	agent.Expect(`"outcome":"cancelled"`)
	agent.Reply(prompt, `"error":{"code":-32603,"message":"aborted"}`)
	drivertest.Want(w, driver.TurnEnded{})
}

func TestReadOnlyDeniesAllButReads(t *testing.T) {
	agent := custom(t)
	agent.Launch.ReadOnly = true
	w, _ := working(t, acp.Start, agent)
	agent.Say(permission(`"toolCallId":"1","kind":"execute","rawInput":{"command":"touch a"}`))
	agent.Expect(`"optionId":"no"`)
	agent.Say(permission(`"toolCallId":"2","kind":"read","locations":[{"path":"/a"}]`))
	w.WantCall(driver.Call{Kind: driver.Read, Tool: "read", Paths: []string{"/a"}})
}

func TestReplayedHistoryIsNotSaidAgain(t *testing.T) {
	agent := custom(t)
	agent.Launch.Session = "old"
	w := drivertest.Watch(t, acp.Start, agent.Launch)
	w.Tell("again")
	agent.Reply(agent.Expect(`"initialize"`), capable)
	load := agent.Expect("session/load", `"sessionId":"old"`, "/bin/report")
	agent.Say(chunk("SUPERSET_WORKER_DONE"))
	agent.Reply(load, `"result":null`)
	drivertest.Want(w, driver.Opened{Session: "old"})
	prompt := agent.Expect("session/prompt")
	agent.Say(chunk("New."))
	agent.Reply(prompt, ended)
	drivertest.Want(w, driver.Said{Text: "New."})
}

func TestAMissingOptionIsRefusedByName(t *testing.T) {
	agent := custom(t)
	agent.Launch.Effort = "high"
	w := drivertest.Watch(t, acp.Start, agent.Launch)
	agent.Reply(agent.Expect(`"initialize"`), capable)
	agent.Reply(agent.Expect("session/new"), `"result":{"sessionId":"S"}`)
	if err := drivertest.Await[driver.Exited](w).Err; err == nil || !strings.Contains(err.Error(), `effort "high"`) {
		t.Errorf("got %v", err)
	}
}

func TestNotBeingSignedInIsALimit(t *testing.T) {
	agent := custom(t)
	w := drivertest.Watch(t, acp.Start, agent.Launch)
	w.Tell("hello")
	agent.Reply(agent.Expect(`"initialize"`), capable)
	agent.Reply(agent.Expect("session/new"), `"error":{"code":-32000,"message":"Log in first"}`)
	drivertest.Want(w, driver.Limited{Kind: driver.SignIn, Message: "Log in first"})
	drivertest.Await[driver.TurnEnded](w)
	if drivertest.Await[driver.Exited](w).Err == nil {
		t.Error("the exit gives no error")
	}
}

package acp_test

import (
	"slices"
	"strings"
	"testing"

	"fanout/agents/driver"
	"fanout/agents/driver/acp"
	"fanout/agents/driver/drivertest"
)

func TestGemini(t *testing.T) {
	agent := drivertest.NewStandIn(t, "gemini")
	w, prompt := working(t, acp.StartGemini, agent)
	agent.Say(permission(`"toolCallId":"run_shell_command__1","kind":"execute","title":"make all",
		"content":[{"content":{"text":"[in /app/[id]] (Build)"}}]`))
	w.Settle(w.WantCall(driver.Call{Kind: driver.Execute, Tool: "run_shell_command", Command: "make all", Dir: "/app/[id]"}), false, "")
	agent.Expect(`"optionId":"no"`)

	agent.Say(update("usage_update", `"used":110`), update("usage_update", `"used":120`))
	agent.Say(update("agent_thought_chunk", `"content":{"text":"[Retry 1/10] Rate limit exceeded. Retrying in 30s..."}`))
	agent.Expect("session/cancel")
	agent.Reply(prompt, `"result":{"stopReason":"cancelled"}`)
	drivertest.Want(w, driver.Spent{InputTokens: 230})
	drivertest.Want(w, driver.Limited{Message: "Rate limit exceeded"})
}

func TestOpencodeAsksOnceAndWithArguments(t *testing.T) {
	agent := drivertest.NewStandIn(t, "opencode")
	w, _ := working(t, acp.StartOpencode, agent)
	agent.Say(update("tool_call", `"toolCallId":"1","title":"bash","kind":"execute"`),
		permission(`"toolCallId":"1","kind":"other","rawInput":{"command":"ls"}`),
		update("tool_call_update", `"toolCallId":"1","status":"in_progress","rawInput":{"command":"ls","workdir":"/far"}`))
	w.Settle(w.WantCall(driver.Call{Kind: driver.Execute, Tool: "bash", Command: "ls", Dir: "/far"}), true, "")
	agent.Expect(`"optionId":"yes"`)
	agent.Say(permission(`"toolCallId":"1","kind":"execute","rawInput":{"command":"ls"}`))
	agent.Expect(`"optionId":"yes"`)
}

func TestOpencodeKeepsTheUsersSettings(t *testing.T) {
	agent := drivertest.NewStandIn(t, "opencode")
	const provider = `"provider":{"z":1,"a":2}`
	agent.Launch.Env = append(agent.Launch.Env, "OPENCODE_CONFIG_CONTENT={"+provider+"}", "PWD=/stale")
	drivertest.Watch(t, acp.StartOpencode, agent.Launch)
	added := agent.Env[len(agent.Launch.Env):]
	if !strings.Contains(added[0], provider) || !strings.Contains(added[0], `{"*":"ask",`) || !slices.Contains(added, "PWD="+agent.Launch.Dir) {
		t.Errorf("the driver added %q", added)
	}
}

func TestCopilot(t *testing.T) {
	agent := drivertest.NewStandIn(t, "copilot")
	w, prompt := working(t, acp.StartCopilot, agent)
	agent.Say(chunk("Info: /a"), chunk("Made it."))
	agent.Reply(prompt, `"result":{"stopReason":"end_turn","usage":{"inputTokens":10,"outputTokens":1}}`)
	drivertest.Want(w, driver.Said{Text: "Made it."})
	drivertest.Want(w, driver.TurnEnded{})

	w.Tell("more")
	prompt = agent.Expect("more")
	const failure = "Error: Authentication failed with provider (HTTP 401)."
	agent.Say(chunk(failure))
	agent.Reply(prompt, `"result":{"stopReason":"end_turn","usage":{"inputTokens":15,"outputTokens":3}}`)
	drivertest.Want(w, driver.Spent{InputTokens: 5, OutputTokens: 2})
	drivertest.Want(w, driver.Limited{Kind: driver.SignIn, Message: failure})
}

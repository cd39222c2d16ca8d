package policy

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"fanout/agents/driver"
	"fanout/agents/policy/scan"
	"fanout/agents/quest"
)

const onlyMainAgentReports = "Only the main agent may report on the task. You are a subagent: give your result to your parent in your final message"

// subagentReports reports whether a subagent's call would pass for the task's report.
func subagentReports(call driver.Call) bool {
	if !call.Subagent {
		return false
	}
	var input struct{ Command, Text string }
	_ = json.Unmarshal([]byte(call.Detail), &input)
	if tool, ours := strings.CutPrefix(call.Tool, driver.OurToolPrefix); ours {
		return isReport([]string{tool, input.Text})
	}
	return slices.ContainsFunc(scan.Commands(cmp.Or(call.Command, input.Command)), func(c scan.Command) bool {
		return isReport(fanoutArgs(c))
	})
}

// isReport takes one of our subcommands or tools, followed by its arguments.
func isReport(args []string) bool {
	if len(args) == 0 {
		return false
	}
	return scan.Among("done blocked", args[0]) || args[0] == "say" && slices.ContainsFunc(args[1:], startsReport)
}

func startsReport(message string) bool {
	message = strings.TrimSpace(message)
	return strings.HasPrefix(message, quest.DonePrefix) || strings.HasPrefix(message, quest.BlockedPrefix)
}

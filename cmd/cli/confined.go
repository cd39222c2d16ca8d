package cli

import (
	"fmt"
	"os"
	"strings"

	"fanout/agents"
	"fanout/agents/channel"
	"fanout/internal/proc"
	"fanout/internal/sandbox"
	"fanout/orchestrate/report"
)

// adoptIdentity takes the variables of a worker's tools from their arguments, since agents pass their MCP servers little of their environment.
func adoptIdentity(args []string) {
	if len(args) == 0 || args[0] != agents.ToolsCommand {
		return
	}
	for _, entry := range args[1:] {
		name, value, _ := strings.Cut(entry, "=")
		_ = os.Setenv(name, value)
	}
}

// confined reports whether a command is a confined worker's. Two of our own have its environment, and are not.
func confined(args []string) bool {
	return channel.Inside() && (len(args) == 0 || args[0] != sandbox.Command && args[0] != proc.LogCommand)
}

// forward has a confined worker's supervisor run its command.
func forward(args []string) int {
	code, err := channel.Forward(args)
	if err != nil {
		fmt.Fprintln(os.Stderr, "git fanout: "+err.Error())
		return int(report.Trouble)
	}
	return code
}

package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"runtime/debug"
	"strings"

	"fanout/agents"
	"fanout/agents/remote"
	"fanout/agents/supervisor"
	"fanout/cmd/mcp"
	"fanout/hooks"
	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/internal/layout"
	"fanout/internal/proc"
	"fanout/internal/sandbox"
	"fanout/orchestrate"
	"fanout/orchestrate/court"
	"fanout/orchestrate/engine"
	"fanout/orchestrate/pipeline"
	"fanout/orchestrate/request"
	"fanout/orchestrate/swarm"
	"fanout/orchestrate/upkeep"
)

// internal runs the commands by which our processes and hooks start each other, and reports whether args were one.
func internal(args []string) (bool, error) {
	remote.Version = version()
	switch {
	case len(args) == 2 && args[0] == agents.SuperviseCommand:
		return true, supervise(args[1])
	case len(args) > 0 && args[0] == sandbox.Command:
		return true, sandbox.Confine(args[1:])
	case len(args) == 2 && args[0] == proc.LogCommand:
		return true, proc.KeepLogging(args[1])
	case len(args) > 0 && args[0] == remote.ServeCommand:
		return true, remote.Serve(strings.Join(args[1:], ""))
	case len(args) == 2 && args[0] == remote.HoldCommand:
		return true, remote.Hold(args[1])
	case len(args) == 3 && args[0] == request.EngineCommand:
		return true, engine.Main(layout.Home{GitDir: args[1], Root: args[2]}, court.Rule, swarm.Rule, pipeline.Rule)
	case len(args) == 3 && args[0] == agents.WakeCommand:
		return true, request.Wake(layout.Home{GitDir: args[1], Root: args[2]})
	case len(args) > 0 && args[0] == agents.ToolsCommand:
		return true, mcp.ServeWorker(version())
	case len(args) > 1 && args[0] == "hook" && hooks.Known(args[1]):
		return true, hook()
	}
	return false, nil
}

func supervise(orderFile string) error {
	order, err := disk.ReadJSON[agents.Order](orderFile)
	if err != nil || order.Number == 0 {
		return errors.Join(err, errors.New("no order to supervise"))
	}
	tables := agents.TakeTables()
	if order.Task.AssignedHost != "" {
		return remote.Proxy(order)
	}
	return supervisor.Main(order, tables)
}

func hook() error {
	if os.Getenv(git.QuietHooks) != "" {
		return nil
	}
	_, err := orchestrate.Do(context.Background(), orchestrate.New(orchestrate.Options{}), upkeep.HookFired{})
	return err
}

// commit is set by the linker in builds that make and GoReleaser do.
var commit string

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && commit == "" {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				return setting.Value
			}
		}
	}
	return cmp.Or(commit, "(built without its commit)")
}

package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"fanout/agents"
	"fanout/agents/channel"
	"fanout/agents/driver"
	"fanout/agents/driver/terminal"
	"fanout/agents/preset"
	"fanout/internal/disk"
	"fanout/internal/proc"
	"fanout/internal/sandbox"
	"fanout/internal/settings"
	"fanout/internal/text"
)

// maxArgument is a little under the longest argument that Linux will pass.
const maxArgument = 120 << 10

// speaksProtocol reports whether the task's agent speaks a protocol, and so has turns and a conversation.
func (s *supervisor) speaksProtocol() bool { return preset.Converses(s.Task.Agent, &s.Settings) }

// preset is what we know of the task's agent, which is nothing if the user has defined it.
func (s *supervisor) preset() (preset.Preset, bool) {
	if _, custom := s.Settings.Agents[s.Task.Agent]; custom {
		return preset.Preset{}, false
	}
	return preset.Find(s.Task.Agent)
}

// readOnlyAgent reports whether the agent is held to reading. A resident worker is not, since it needs to run our commands.
func (s *supervisor) readOnlyAgent() bool { return s.Task.ReadOnly && !s.Task.Resident() }

func (s *supervisor) promptFile() string { return filepath.Join(s.Scratch(), "prompt.md") }

// launchSpec says how to start the worker, in its sandbox if it has one.
func (s *supervisor) launchSpec(stderr io.Writer) (driver.Launch, error) {
	own, err := s.AgentEnv(s.tables)
	if err != nil {
		return driver.Launch{}, err
	}
	shell, err := s.shell(s.workerRights(own))
	if err != nil {
		return driver.Launch{}, err
	}
	return s.launchIn(shell, own, stderr)
}

// launchIn says how to start the worker as a shell would start a command, with its agent's own variables.
func (s *supervisor) launchIn(shell proc.Shell, own []string, stderr io.Writer) (driver.Launch, error) {
	program, err := os.Executable()
	// With nobody at the terminal, a pager or an editor would wait for ever.
	env := proc.Setenv(preset.Scrub(shell.Env), "PWD="+s.dir(), agents.PromptVar+"="+s.promptFile(),
		"PAGER=cat", "GIT_PAGER=cat", "GIT_EDITOR=true")
	env = s.withAgentOnPath(env)
	tools := append([]string{program, agents.ToolsCommand}, s.Identity().Vars()...)
	if shell.Prefix != nil {
		tools = append(tools, channel.Var+"="+s.channel)
	}
	return driver.Launch{
		Dir: s.dir(), Repo: s.Gem.Root, Env: s.Owner().Mark(proc.Setenv(env, own...)),
		Model: s.Task.Model, Effort: s.Task.Effort, ReadOnly: s.readOnlyAgent(), Confined: shell.Prefix != nil, Session: s.state.Session,
		SpentUSD: s.state.SessionUSD, Tools: tools, Scratch: s.Scratch(), Stderr: stderr,
		Start: func(cmd *exec.Cmd) error {
			sandbox.Box{Prefix: shell.Prefix}.Wrap(cmd)
			return proc.Start(cmd)
		},
	}, err
}

// withAgentOnPath keeps the agent's own program within reach, if the user has it in a folder of their checkout.
func (s *supervisor) withAgentOnPath(env []string) []string {
	program := s.Task.Agent
	if custom, ok := s.Settings.Agents[program]; ok {
		program = custom.Command[0]
	}
	theirs, notTheirs := proc.LookPath(s.env, program)
	if _, missing := proc.LookPath(env, program); missing == nil || notTheirs != nil || s.Task.Command != "" {
		return env
	}
	bin := filepath.Join(s.Scratch(), "bin")
	_ = disk.WriteTransient(filepath.Join(bin, program), []byte("#!/bin/sh\nexec "+text.Quote(theirs)+` "$@"`+"\n"))
	_ = os.Chmod(filepath.Join(bin, program), 0o700)
	return proc.Setenv(env, "PATH="+proc.Getenv(env, "PATH")+":"+bin)
}

// startAgent starts an agent that speaks a protocol, on the task's conversation if it has one.
func (s *supervisor) startAgent() (driver.Driver, error) {
	// On a host, or after a downgrade, this is another program than the one that run checked.
	if agent, ok := s.preset(); ok {
		if err := agent.CheckVersion(s.env); err != nil {
			return nil, err
		}
	}
	launch, err := s.launchSpec(s.transcript)
	if err != nil {
		return nil, err
	}
	if launch.Session == "" {
		launch.Attach = s.Task.Attach
	}
	if err := s.showRepository(); err != nil {
		return nil, err
	}
	if agent, ok := s.preset(); ok {
		return agent.Start(launch)
	}
	launch.Command = s.Settings.Agents[s.Task.Agent].Command
	return preset.StartACP(launch)
}

// startNative opens the task's conversation in its agent's own interface. That is the person's own, and is not confined.
func (s *supervisor) startNative(output io.Writer) (*terminal.Terminal, error) {
	agent, _ := s.preset()
	shell := s.userShell()
	if s.slot != nil {
		shell.Env = s.slot.Env(shell.Env)
	}
	launch, err := s.launchIn(shell, nil, output)
	if err := errors.Join(err, s.showRepository()); err != nil {
		return nil, err
	}
	if s.slot != nil && s.confined() {
		if err := s.slot.Unshield(); err != nil {
			return nil, err
		}
	}
	launch.Command = agent.Native(launch)
	return terminal.Start(launch, output)
}

// showRepository lowers the shield for an agent that is starting. It finds the user's checkout by the shared
// git directory, and with it their local settings and whether they trust the project.
func (s *supervisor) showRepository() error {
	if s.slot == nil {
		return nil
	}
	return s.slot.ShowRepository()
}

// hideRepository raises the shield again once a conversation has opened, which a terminal does not tell.
func (s *supervisor) hideRepository() error {
	if s.slot == nil {
		return nil
	}
	return s.slot.HideRepository()
}

// startCommand starts the task's own command, or a custom agent's, on a terminal.
func (s *supervisor) startCommand(prompt string, output io.Writer) (*terminal.Terminal, error) {
	launch, err := s.launchSpec(output)
	if err != nil {
		return nil, err
	}
	switch script := launch.Scratch + "/script"; {
	case len(s.Task.Command) > maxArgument:
		launch.Command = []string{proc.Sh, script}
		err = disk.WriteTransient(script, []byte(s.Task.Command))
	case s.Task.Command != "":
		launch.Command = []string{proc.Sh, "-c", "--", s.Task.Command}
	default:
		if len(prompt) > maxArgument {
			prompt = "Your task is too long to give here. Read all of " + s.promptFile() + ", and do what it says."
		}
		fill := strings.NewReplacer("{prompt}", prompt, "{prompt_file}", s.promptFile())
		for _, argument := range s.Settings.Agents[s.Task.Agent].Command {
			launch.Command = append(launch.Command, fill.Replace(argument))
		}
		if _, known := preset.Find(filepath.Base(launch.Command[0])); known && !s.confined() {
			err = s.showRepository()
		}
	}
	if err != nil {
		return nil, err
	}
	worker, err := terminal.Start(launch, output)
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", cmp.Or(s.Task.Agent, settings.Shell), err)
	}
	return worker, nil
}

package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"fanout/agents"
	"fanout/agents/channel"
	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/internal/layout"
	"fanout/internal/proc"
	"fanout/internal/settings"
	"fanout/internal/settings/document"
	"fanout/internal/text"
	"fanout/worktree"
)

// workerCommands are those that a confined worker may run. None writes a file of the caller's choosing, or
// changes the user's set-up. The engine decides which tasks the worker may act on.
var workerCommands = strings.Fields(`done blocked ask say status wait report show log diff conflicts pending screen policy agents heroes
	run swarm gauntlet court quest send stop resume retry merge drop undo mcp manual help -h --help -v --version`)

// outside is what a worker's commands need to run outside its sandbox. It is replaced whole when the repository moves.
type outside struct {
	gem, home layout.Home
	repo      *git.Repo
	env       []string
}

// openChannel gives the cell its programs and its socket, and returns the variables by which they find that.
func (s *supervisor) openChannel(cell worktree.Cell) ([]string, error) {
	socket := filepath.Join(cell.Folder, "channel")
	vars := []string{channel.Var + "=" + socket, agents.QuestVar + "=" + outbox(cell)}
	if s.channel == socket {
		return vars, nil
	}
	s.closeChannel()
	program, err := os.Executable()
	if err := errors.Join(err, disk.Remove(cell.Bin()), cell.Make()); err != nil {
		return nil, err
	}
	for _, name := range []string{"git-fanout", agents.SayProgram, worktree.SignProgram} {
		if err := os.Symlink(program, filepath.Join(cell.Bin(), name)); err != nil {
			return nil, err
		}
	}
	hangUp, err := channel.Listen(socket, func(ctx context.Context, command channel.Command) int {
		code, err := s.outside.Load().run(ctx, cell, command)
		if err != nil {
			_, _ = fmt.Fprintln(command.Stderr, "git fanout: "+text.Safe(err.Error()))
		}
		return code
	})
	if err != nil {
		return nil, fmt.Errorf("open its channel: %w", err)
	}
	s.channel, s.hangUp = socket, hangUp
	return vars, nil
}

func (s *supervisor) closeChannel() {
	if s.hangUp != nil {
		s.hangUp()
	}
	s.channel, s.hangUp = "", nil
}

// run runs a command of the worker's, and returns its exit code.
func (o *outside) run(ctx context.Context, cell worktree.Cell, command channel.Command) (int, error) {
	const refused = 2
	program, err := os.Executable()
	if err != nil {
		return 1, err
	}
	// The git directory that it would find in the worktree is the worker's to write, and so must not be read.
	env, args := []string{"GIT_DIR=" + o.gem.GitDir, "GIT_WORK_TREE=" + o.gem.Root}, command.Args[1:]
	if o.gem.Root == o.gem.GitDir {
		env = env[:1]
	}
	switch {
	case command.Args[0] == worktree.SignProgram:
		return o.sign(ctx, command)
	case command.Args[0] == agents.SayProgram:
		args = append([]string{"say"}, args...)
	case len(args) == 0:
	case args[0] == agents.ToolsCommand:
		// Its arguments would say who the worker is.
		args, env, command.Dir = args[:1], nil, o.home.Root
	case !slices.Contains(workerCommands, args[0]):
		return refused, fmt.Errorf("%q is not a command for a worker in the sandbox", text.Line(args[0], 40))
	}
	readable := []string{cell.Dir, cell.Folder, o.gem.Root, o.home.Root, settings.UserDir()}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env = command.Dir, proc.Setenv(o.env, append(env, "PWD="+command.Dir, document.WithinVar+"="+strings.Join(readable, "\n"))...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = command.Stdin, command.Stdout, command.Stderr
	if err := proc.Start(cmd); err != nil {
		return 1, err
	}
	_ = cmd.Wait()
	if code := cmd.ProcessState.ExitCode(); code >= 0 {
		return code, nil
	}
	return 1, nil
}

// sign answers git as gpg would.
func (o *outside) sign(ctx context.Context, command channel.Command) (int, error) {
	const largestCommit = 4 << 20
	if !slices.Contains(command.Args, "-bsau") {
		return 1, errors.New("signatures cannot be checked in the sandbox, which hides the keyring")
	}
	commit, err := io.ReadAll(io.LimitReader(command.Stdin, largestCommit))
	if err != nil {
		return 1, err
	}
	signature, err := o.repo.WithContext(ctx).Sign(commit)
	if err != nil {
		return 1, err
	}
	_, _ = command.Stdout.Write(signature)
	_, _ = command.Stderr.WriteString(git.SignedStatus)
	return 0, nil
}

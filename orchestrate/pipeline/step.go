package pipeline

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"fanout/internal/disk"
	"fanout/internal/layout"
	"fanout/internal/proc"
	"fanout/internal/settings"
	"fanout/internal/text"
	"fanout/refs"
	"fanout/worktree"
)

const quickStep = 100 * time.Millisecond

// ReadyStep is one stage's work on one item. It changes nothing of its Flow, so it may be done on any goroutine.
type ReadyStep struct {
	refs.Stage
	Item string
	// Key is the hash of its definition and input.
	Key string

	flow     *Flow
	pipeline refs.Pipeline
	inputs   []*result
	origin   stored
	// sandbox, if set, confines its command.
	sandbox *worktree.Sandbox
}

// Output is the file of the step's result.
func (s *ReadyStep) Output() string { return s.flow.Output(s.ID, s.Item) }

// partial is there from before a command starts until it has succeeded. It is the record
// of intent for steps that are too many and too short to wait for a commit each.
func (s *ReadyStep) partial() string { return s.Output() + ".part" }

// Interrupted reports whether the step's command was started and did not succeed.
func (s *ReadyStep) Interrupted() bool { return disk.Exists(s.partial()) }

// Input returns one file that holds all that the step reads.
func (s *ReadyStep) Input() (string, error) {
	if len(s.inputs) == 1 {
		return s.inputs[0].path, nil
	}
	joined := s.flow.path("stages", s.ID, s.Item+".in")
	if disk.Exists(joined) {
		return joined, nil
	}
	draft := fmt.Sprintf("%s.%d", joined, os.Getpid())
	if err := disk.MakeDir(filepath.Dir(joined), 0o700); err != nil {
		return "", err
	}
	if _, err := create(draft, s.concat); err != nil {
		return "", err
	}
	return joined, os.Rename(draft, joined)
}

// Chunk is the file of the item's original chunk. A step over all items has only its input.
func (s *ReadyStep) Chunk(input string) string {
	if s.Item == All {
		return input
	}
	return s.flow.chunk(s.Item)
}

// Describe names the step and its input, for a person who has to look into it.
func (s *ReadyStep) Describe() string {
	if s.Type == refs.Deliver {
		return "finalize"
	}
	input, _ := s.Input()
	if s.origin.Source != "" {
		input += ", from " + s.origin.Source
	}
	return fmt.Sprintf("stage %s, item %s (input %s)", s.ID, s.Item, input)
}

// Vars tell a step's command or agent what it works on.
func (s *ReadyStep) Vars(chunk string) []string {
	return []string{"FANOUT_CHUNK=" + chunk, "FANOUT_STAGE=" + s.ID, "FANOUT_ITEM=" + s.Item, "FANOUT_SOURCE=" + s.origin.Source}
}

// Outcome is what a step leaves on its record.
type Outcome struct {
	Hash    string
	Skipped bool
}

// Collect is the outcome of a step whose output has been written.
func (s *ReadyStep) Collect() (Outcome, error) {
	hash, err := HashFile(s.Output())
	if errors.Is(err, os.ErrNotExist) {
		err = fmt.Errorf("no output was produced: %s is missing", s.Output())
	}
	return Outcome{Hash: hash}, err
}

// Reuse takes the result of the same step in an earlier run, and reports whether that is still there.
func (s *ReadyStep) Reuse(earlier Workspace, piece *refs.Step) bool {
	if s.Type == refs.Filter && len(s.inputs) == 1 || piece.Skipped {
		return true
	}
	_ = disk.MakeDir(filepath.Dir(s.Output()), 0o700)
	err := os.Link(earlier.Output(piece.Stage, piece.Item), s.Output())
	return err == nil || errors.Is(err, os.ErrExist)
}

// Do does a step that needs no agent. Its command runs in shell, whose Output gets the standard error.
func (s *ReadyStep) Do(ctx context.Context, shell proc.Shell) (Outcome, error) {
	if s.Type == refs.Deliver {
		return Outcome{}, s.deliver()
	}
	if err := disk.MakeDir(filepath.Dir(s.Output()), 0o700); err != nil {
		return Outcome{}, err
	}
	if s.Type == refs.Filter {
		return s.filter(ctx, shell)
	}
	// An engine that was killed may have finished it and not yet said so.
	if disk.Exists(s.Output()) {
		return s.Collect()
	}
	var err error
	if s.Command != "" {
		err = s.run(ctx, shell)
	} else {
		_, err = create(s.partial(), s.union)
	}
	if err == nil {
		err = os.Rename(s.partial(), s.Output())
	}
	if err != nil {
		return Outcome{}, err
	}
	return s.Collect()
}

// run runs the command from the step's input to its partial output.
func (s *ReadyStep) run(ctx context.Context, shell proc.Shell) error {
	input, err := s.Input()
	if err != nil {
		return err
	}
	if err := os.WriteFile(s.partial(), nil, 0o600); err != nil {
		return err
	}
	shell.Dir, shell.Env = s.pipeline.Dir, slices.Concat(shell.Env, s.Vars(s.flow.unquotable(s.Chunk(input))))
	if s.sandbox != nil {
		rights := worktree.Rights{ReadOnly: true}
		rights.Write, rights.Read = []string{s.partial()}, []string{s.flow.unquotable(s.flow.path())}
		if shell, err = (worktree.Pool{Home: s.flow.Home}).Cell(*s.sandbox, shell.Dir).Confine(shell, rights); err != nil {
			return err
		}
	}
	begun := time.Now()
	err = shell.Run(ctx, fmt.Sprintf("exec <%s >>%s; %s", text.Quote(input), text.Quote(s.partial()), s.Command))
	// Looking for what it left running costs as much as a quick step, and a child that holds its output makes it slow.
	if time.Since(begun) > quickStep {
		shell.Owner.End()
	}
	if errors.Is(err, os.ErrNotExist) && !disk.Exists(shell.Dir) {
		return s.folderGone()
	}
	return err
}

func (s *ReadyStep) folderGone() error {
	return fmt.Errorf("the folder %s, in which the run was started, is gone; run the pipeline's file again with --reuse %s", s.pipeline.Dir, s.flow.Run)
}

func (s *ReadyStep) deliver() error {
	if !disk.Exists(s.pipeline.Dir) {
		return s.folderGone()
	}
	inputs := s.inputs
	for _, destination := range Destinations(s.flow.Home, &s.pipeline) {
		if inputs[0] == nil {
			return errors.New("a terminal has no result")
		}
		if err := destination.deliver(*inputs[0], s.pipeline.Force); err != nil {
			return err
		}
		inputs = inputs[1:]
	}
	return nil
}

// Destinations lists where the terminals' results go, in the order of the stages.
func Destinations(home layout.Home, pipeline *refs.Pipeline) (all []Destination) {
	for _, stage := range pipeline.Stages {
		if stage.Type == refs.Terminal {
			path, _ := settings.ExpandHome(stage.Destination)
			all = append(all, Destination{home, filepath.Clean(inDir(pipeline.Dir, path))})
		}
	}
	return all
}

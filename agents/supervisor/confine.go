package supervisor

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"fanout/agents"
	"fanout/agents/preset"
	"fanout/agents/quest"
	"fanout/internal/disk"
	"fanout/internal/proc"
	"fanout/refs"
	"fanout/worktree"
)

// confinedPoll is how often we look for a confined worker's commits and lines, of which nothing tells us.
const confinedPoll = 250 * time.Millisecond

// cell is where the task's code runs, if that is confined.
func (s *supervisor) cell() (cell worktree.Cell, confined bool) {
	switch {
	case s.slot != nil && s.slot.Sandbox != nil:
		return s.slot.Cell(), true
	case s.desk != nil:
		return *s.desk, true
	}
	return cell, false
}

func (s *supervisor) confined() bool { return s.slot != nil && s.slot.Sandbox != nil || s.desk != nil }

// confineDesk confines a task that works in a folder of ours and has no worktree.
func (s *supervisor) confineDesk() error {
	box, err := worktree.NewSandbox(s.Task.Sandbox, &s.Settings)
	if box == nil || s.Dir == "" {
		return err
	}
	s.desk = new(s.pool().Cell(*box, s.Dir))
	s.desk.Channel, err = s.openChannel(*s.desk)
	return err
}

// connectSlot gives a slot that is confined, or is about to be, its channel.
func (s *supervisor) connectSlot(confined bool) (err error) {
	if confined {
		s.slot.Channel, err = s.openChannel(s.slot.Cell())
	}
	return err
}

// shell runs commands for the task, as its worker's.
func (s *supervisor) shell(rights worktree.Rights) (proc.Shell, error) {
	switch shell := s.userShell(); {
	case s.slot != nil:
		return s.slot.Shell(shell, rights)
	case s.desk != nil:
		return s.desk.Confine(shell, rights)
	default:
		return shell, nil
	}
}

// workerRights are what the worker has and its checks lack: what it is handed, and its agent's own state and sign-in.
func (s *supervisor) workerRights(ownEnv []string) (rights worktree.Rights) {
	if !s.confined() {
		return rights
	}
	name := s.Task.Agent
	if custom, ok := s.Settings.Agents[name]; ok {
		name = filepath.Base(custom.Command[0])
	}
	if agent, ok := preset.Find(name); ok && s.Task.Command == "" {
		rights.Policy = agent.Access(proc.Setenv(s.env, ownEnv...), s.dir(), s.state.Session)
	}
	rights.Read = slices.Concat(rights.Read, s.Task.Attach, []string{s.Scratch()})
	rights.ReadOnly = s.readOnlyAgent()
	return rights
}

// outbox stands in for the quest log, in which a confined worker could write another's lines.
func outbox(cell worktree.Cell) string { return filepath.Join(cell.Outbox(), "messages.jsonl") }

func (s *supervisor) emptyOutbox() error {
	cell, confined := s.cell()
	if !confined {
		return nil
	}
	s.state.Relayed = 0
	return errors.Join(disk.Remove(outbox(cell)), disk.WriteTransient(outbox(cell), nil))
}

// relay copies the worker's new lines to the quest log, but for those in another's name, and reports whether there were any.
func (s *supervisor) relay() (relayed bool) {
	const atOnce = 4 << 20
	cell, confined := s.cell()
	if !confined {
		return false
	}
	file, err := os.OpenFile(outbox(cell), os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	if size, _ := file.Seek(0, io.SeekEnd); size < s.state.Relayed {
		s.state.Relayed = 0
	}
	written, _ := io.ReadAll(io.NewSectionReader(file, s.state.Relayed, atOnce))
	for raw := range bytes.Lines(written) {
		if unfinished := !bytes.HasSuffix(raw, []byte("\n")) && !json.Valid(raw); unfinished && len(raw) < atOnce {
			break
		}
		s.state.Relayed, relayed = s.state.Relayed+int64(len(raw)), true
		for _, line := range quest.Parse(raw) {
			if line.From(s.Key) {
				s.noteError(quest.Append(s.Gem.Quest(), line.Own(s.Key.Run)))
			} else {
				s.note("a line that is not in this task's name was dropped")
			}
		}
	}
	return relayed
}

// bringHome takes in what a confined worker has committed and said, and reports whether there may be news.
func (h *session) bringHome() (news bool) {
	if !h.confined() || h.Gone() {
		return false
	}
	if h.slot != nil {
		var err error
		if news, err = h.slot.Sync(); err == nil && news && h.claim == nil {
			h.reportTrailer()
		}
		h.noteError(err)
	}
	// The engine passes lines on to other workers.
	if h.relay() {
		news, h.changed = true, true
	}
	return news
}

// recoverConfined is bringHome for a worker whose supervisor was killed.
func (s *supervisor) recoverConfined() {
	if s.Task.Sandbox == "" || s.Task.InPlace() {
		return
	}
	if s.slot, _ = s.pool().Find(s.Key); s.slot != nil {
		s.noteError(s.slot.Unshield())
		s.relay()
	}
}

// explain keeps what the sandbox refused, if the output of something that failed shows that.
func (s *supervisor) explain(output []byte) {
	if cell, confined := s.cell(); confined {
		s.refusal = cell.Explain(s.env, []byte(agents.Plain(output[max(0, len(output)-agents.EvidenceSize):])))
	}
}

// blameSandbox adds that to an outcome which it may explain. A failure of setup has it already.
func (s *supervisor) blameSandbox(outcome *agents.Outcome) {
	if troubled := outcome.Status == refs.Failed || outcome.Status == refs.Blocked; troubled && s.refusal != "" && outcome.Cause != refs.SetupFailed {
		outcome.Detail += "; " + s.refusal
	}
}

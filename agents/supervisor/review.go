package supervisor

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"fanout/agents"
	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/refs"
	"fanout/worktree"
)

// writeBrief is the task as its worker, or its reviewer, is told it.
func (s *supervisor) writeBrief() (string, error) {
	if s.Review == nil {
		return s.Brief(s.speaksProtocol(), s.confined()) + s.Earlier(), nil
	}
	from, err := s.changeStart()
	var stat, diff strings.Builder
	if err == nil {
		err = errors.Join(s.repo.Diff(&stat, from, s.Task.Tip, true, git.Pathspec{}), s.repo.Diff(&diff, from, s.Task.Tip, false, git.Pathspec{}))
	}
	if err := errors.Join(err, disk.WriteTransient(s.diffFile(), []byte(diff.String()))); err != nil {
		return "", fmt.Errorf("show the reviewer the change: %w", err)
	}
	// No program can be handed a NUL.
	return s.ReviewBrief(s.speaksProtocol(), stat.String(), strings.ToValidUTF8(strings.ReplaceAll(diff.String(), "\x00", ""), "\uFFFD"), s.diffFile()), nil
}

func (s *supervisor) changeStart() (git.OID, error) {
	target, _ := s.repo.Tip(s.Settings.Target)
	return s.repo.OwnStart(s.Task.Tip, s.Task.Base, target)
}

// agentFiles are those from which an agent takes instructions, hooks and tools.
var agentFiles = []string{
	"claude.md", "claude.local.md", "agents.md", "agents.override.md", "gemini.md", "context.md", ".mcp.json", "opencode.json", "opencode.jsonc",
	".agents", ".claude", ".codex", ".gemini", ".opencode", ".copilot", ".env", ".geminiignore",
	"/.github/copilot-instructions.md", "/.github/copilot", "/.github/instructions", "/.github/hooks", "/.github/agents", "/.github/skills", "/.github/mcp.json",
}

// forReviewer returns the commit that a reviewer works at. The change must not instruct its own reviewer,
// so its agents' files are as they were before it, and a worktree that its worker still has is put away.
func (s *supervisor) forReviewer(tip git.OID) (git.OID, error) {
	if s.slot == nil {
		if err := s.vacateForReviewer(); err != nil {
			return "", err
		}
	}
	from, err := s.changeStart()
	if err != nil {
		return "", err
	}
	changes, err := s.repo.Changes(from, tip)
	edits, instructs := map[string]git.Entry{}, git.Matcher(agentFiles)
	for _, change := range changes {
		if instructs(strings.ToLower(change.Path)) {
			edits[change.Path] = change.Old
		}
	}
	if len(edits) == 0 || err != nil {
		return tip, err
	}
	tree, err := s.repo.TreeOf(tip)
	pack := s.repo.NewPack().DatedAs(tip)
	if err == nil {
		tree, err = pack.EditTree(tree, edits)
	}
	if err != nil {
		return "", err
	}
	commit := pack.AddCommit(tree, "Keep the agents' own files as they were, for the review", tip)
	return commit, pack.Write()
}

func (s *supervisor) vacateForReviewer() error {
	slot, err := s.pool().Find(s.Key)
	if slot == nil {
		return err
	}
	defer slot.Close()
	if slot.Stage != worktree.InUse {
		return nil
	}
	err = slot.Abandon(s.userShell())
	s.savedBefore = slot.Saved
	return err
}

func (s *supervisor) diffFile() string { return filepath.Join(s.Scratch(), "change.diff") }

// disregards reports whether a reviewer's report has no verdict and one can still be asked for, or would take back its findings.
func (h *session) disregards(claim *refs.Claim) bool {
	if h.Review == nil {
		return false
	}
	found := h.claim != nil && h.claim.Verdict == refs.Issues
	return found && claim.Verdict != refs.Issues || !claim.Blocked && claim.Verdict == "" && h.speaksProtocol() && !h.nudgedForReport
}

// refuseQuestion answers a reviewer that asks, since whoever answered would take it for the worker. One that asks again has no verdict.
func (h *session) refuseQuestion(question string) {
	if h.refusedQuestion {
		h.end(agents.Outcome{Status: refs.Blocked, Cause: refs.Unreported, Detail: "it asked: " + question})
		return
	}
	h.refusedQuestion = true
	h.ask(question)
	h.tell(&message{text: agents.NoAnswer})
}

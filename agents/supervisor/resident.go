package supervisor

import (
	"errors"

	"fanout/internal/git"
)

// stays reports whether the worker waits for more when it has nothing to do, rather than ending.
func (h *session) stays() bool { return h.Task.Resident() || h.wishes.Stays }

// fastForwardIdle brings an idle resident worker's worktree up to the target, unless it holds unlanded work.
func (h *session) fastForwardIdle() {
	if !h.Task.Resident() || h.busy || h.slot == nil {
		return
	}
	h.bringHome()
	h.noteError(h.slot.RefreshRefs())
	target, _ := h.repo.Tip(h.Settings.Target)
	head, _ := h.pool().Head(h.slot.Record)
	if behind, _ := h.repo.Contains(target, head); head == target || !behind {
		return
	}
	_, work, err := h.pool().Peek(h.slot.Record)
	if err != nil || len(work.Loose) > 0 || work.Branch != h.Task.Branch || h.slot.Tree().Operation() != "" {
		return
	}
	err = h.slot.WithHooks(func(tree *git.Repo) error { return tree.Advance(h.Task.Branch, target) })
	h.bringHome()
	h.noteError(errors.Join(err, h.slot.FollowSubmodules()))
}

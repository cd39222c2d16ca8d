package supervisor

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/refs"
)

// writeBrief is the task as its worker, or its reviewer, is told it.
func (s *supervisor) writeBrief() (string, error) {
	if s.Review == nil {
		return s.Brief(s.speaksProtocol(), s.confined()) + s.Earlier(), nil
	}
	target, _ := s.repo.Tip(s.Settings.Target)
	from, err := s.repo.OwnStart(s.Task.Tip, s.Task.Base, target)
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

func (s *supervisor) diffFile() string { return filepath.Join(s.Scratch(), "change.diff") }

// lacksVerdict reports whether a reviewer's report has none, and it can still be asked for one.
func (h *session) lacksVerdict(claim *refs.Claim) bool {
	return h.Review != nil && !claim.Blocked && claim.Verdict == "" && h.speaksProtocol() && !h.nudgedForReport
}

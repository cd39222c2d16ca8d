package supervisor

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"fanout/agents"
	"fanout/internal/disk"
	"fanout/internal/proc"
)

// score runs a swarm's score command on work that has passed its checks, and reports whether it did.
// The score is the number that ends its standard output.
func (s *supervisor) score(shell proc.Shell, outcome *agents.Outcome) (ran bool) {
	if s.Task.Score == "" || outcome.Status != agents.Verified {
		return false
	}
	// A benchmark is worth little while another runs beside it.
	if turn, err := disk.LockUntil(s.ctx, s.Home.Run(s.Key.Run, "scoring")); err == nil {
		defer turn.Close()
	}
	defer s.Owner().End()
	printed := &disk.Tail{Limit: 4 << 10}
	shell.Output, shell.Errors = io.MultiWriter(s.transcript, printed), s.transcript
	_, _ = fmt.Fprintf(s.transcript, "$ %s\n", s.Task.Score)
	if err := shell.Run(s.ctx, s.Task.Score); s.ctx.Err() != nil {
		s.stopClosing(outcome)
		return true
	} else if err != nil {
		s.note("score: %v", err)
		return true
	}
	lines := strings.Split(strings.TrimSpace(string(printed.Bytes())), "\n")
	for _, word := range slices.Backward(strings.Fields(lines[len(lines)-1])) {
		if number, err := strconv.ParseFloat(word, 64); err == nil && !math.IsNaN(number) && !math.IsInf(number, 0) {
			outcome.Score = &number
			break
		}
	}
	return true
}

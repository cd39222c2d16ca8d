package proc

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"fanout/internal/disk"
)

// hideMarks hides the environment of every process, as macOS does that of its own programs.
func hideMarks(t *testing.T) Owner {
	t.Setenv("FANOUT_RUNTIME_DIR", filepath.Join(t.TempDir(), "runtime"))
	was := marksAreHidden
	marksAreHidden, readEnvironment = true, func(int) []byte { return nil }
	t.Cleanup(func() {
		forgetSessions()
		marksAreHidden, readEnvironment = was, environment
	})
	return Owner(fmt.Sprint(t.Name(), os.Getpid()))
}

// forgetSessions leaves only what another of our processes would find.
func forgetSessions() {
	sessionsMu.Lock()
	defer sessionsMu.Unlock()
	for _, s := range sessions {
		*s = session{}
	}
	sessions = nil
}

func processNamedBy(t *testing.T, line string) ID {
	pid, _ := strconv.Atoi(strings.TrimSpace(line))
	found, ok := inspect(pid)
	if !ok {
		t.Fatalf("there is no process %q", line)
	}
	t.Cleanup(func() { found.Signal(9) })
	return found.ID
}

// startShell starts a shell with a child, and returns the child.
func startShell(t *testing.T, owner Owner) ID {
	cmd := exec.Command(Sh, "-c", "sleep 600 & echo $!; wait")
	cmd.Env = owner.Mark([]string{"PATH=/usr/bin:/bin"})
	out, _ := cmd.StdoutPipe()
	if err := Start(cmd); err != nil {
		t.Fatal(err)
	}
	line, _ := bufio.NewReader(out).ReadString('\n')
	t.Cleanup(func() { _ = cmd.Wait() })
	return processNamedBy(t, line)
}

func TestAHiddenMarkIsFoundByAnotherOfOurProcesses(t *testing.T) {
	owner := hideMarks(t)
	own, other := startShell(t, owner), startShell(t, owner+"-other")
	forgetSessions()
	owner.End()
	if own.Alive() || !other.Alive() {
		t.Errorf("that its own process lives is %v, and that another owner's does is %v", own.Alive(), other.Alive())
	}
}

func TestAnOrphanWithAHiddenMarkIsEnded(t *testing.T) {
	owner := hideMarks(t)
	var out strings.Builder
	shell := Shell{Owner: owner, Env: []string{"PATH=/usr/bin:/bin"}, Output: &out}
	if err := shell.Run(context.Background(), "sleep 600 >/dev/null 2>&1 & echo $!"); err != nil {
		t.Fatal(err)
	}
	orphan := processNamedBy(t, out.String())
	if owner.End(); orphan.Alive() {
		t.Error("it lives")
	}
}

func TestASessionsNumberAloneEndsNothing(t *testing.T) {
	owner := hideMarks(t)
	stranger, _ := inspect(startShell(t, "").PID)
	// An earlier leader had the same number.
	earlier := ID{PID: stranger.session, Start: 1}
	if err := disk.WriteTransient(witnessFile(earlier), fmt.Appendf(nil, "%d %s", stranger.session, owner)); err != nil {
		t.Fatal(err)
	}
	_ = os.Chmod(filepath.Dir(witnessDir()), 0o700)
	if owner.End(); !stranger.Alive() || disk.Exists(witnessFile(earlier)) {
		t.Errorf("that the stranger lives is %v, and that the old witness is kept is %v", stranger.Alive(), disk.Exists(witnessFile(earlier)))
	}
}

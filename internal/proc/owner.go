package proc

import (
	"bytes"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

const (
	markName = "FANOUT_OWNER"
	// politeWait is how long a process has between TERM and KILL.
	politeWait = time.Second
	// killWait bounds the wait for a process that even KILL does not end.
	killWait = 10 * time.Second
)

// Owner marks a family of processes, through their environment, so that
// any of our processes can end them later, whatever session they moved to.
type Owner string

// Mark returns env with the owner's mark.
func (o Owner) Mark(env []string) []string { return Setenv(env, markName+"="+string(o)) }

// Owned reports whether one of our own processes started this one, at any remove.
func Owned() bool { return os.Getenv(markName) != "" }

// markOf reads the mark in a process's environment.
func markOf(pid int) Owner {
	for entry := range bytes.SplitSeq(readEnvironment(pid), []byte{0}) {
		if mark, ok := bytes.CutPrefix(entry, []byte(markName+"=")); ok {
			return Owner(mark)
		}
	}
	return ""
}

// Thaw lets those of the owner's processes that have been stopped go on.
func (o Owner) Thaw() {
	ownerOf := owners()
	for _, pid := range pids() {
		if ownerOf(pid) == o {
			_ = syscall.Kill(pid, syscall.SIGCONT)
		}
	}
}

// End ends the owner's processes and their descendants, and returns when they are gone.
// After Adopt, that includes orphans which have shed their environment.
func (o Owner) End() {
	begun := time.Now()
	known := map[ID]bool{}
	for pause := time.Millisecond; time.Since(begun) < killWait; pause = min(2*pause, 50*time.Millisecond) {
		family := o.family(known)
		if len(family) == 0 {
			if adopting && len(known) > 0 {
				reap()
			}
			return
		}
		for _, id := range family {
			if time.Since(begun) > politeWait {
				id.Signal(syscall.SIGKILL)
			} else if !known[id] {
				id.Signal(syscall.SIGTERM)
				id.Signal(syscall.SIGCONT)
			}
			known[id] = true
		}
		time.Sleep(pause)
	}
}

// family lists the live processes of the owner. One that bears another
// owner's mark is that owner's, and so is all beneath it.
func (o Owner) family(known map[ID]bool) []ID {
	ownerOf, table := owners(), processes()
	self := table[os.Getpid()]
	verdicts := map[int]bool{}
	var belongs func(pid int) bool
	belongs = func(pid int) bool {
		if verdict, ok := verdicts[pid]; ok {
			return verdict
		}
		verdicts[pid] = false
		// Our own session holds only ourselves and git; a parent of 0 or 2 is the kernel.
		if p, ok := table[pid]; ok && p.session != self.session && p.parent != 0 && p.parent != 2 {
			mark := ownerOf(pid)
			inherited := mark == "" && (adopting && p.parent == self.PID || belongs(p.parent))
			verdicts[pid] = known[p.ID] || mark == o || inherited
		}
		return verdicts[pid]
	}
	var family []ID
	for pid, p := range table {
		if !p.zombie && belongs(pid) {
			family = append(family, p.ID)
		}
	}
	return family
}

var (
	adopting bool
	// started holds the pids that an exec.Cmd waits for, and that reap must leave to it.
	started = map[int]bool{}
	// starting keeps reap from a command that is over before it is in started.
	starting sync.Mutex
)

// Start starts cmd in a session of its own.
func Start(cmd *exec.Cmd) error {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setsid, cmd.SysProcAttr.Setpgid = true, false
	if adopting {
		starting.Lock()
		defer starting.Unlock()
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	if adopting {
		started[cmd.Process.Pid] = true
	}
	if marksAreHidden {
		trackSession(cmd.Process.Pid, Owner(Getenv(cmd.Env, markName)))
	}
	return nil
}

// Adopt makes this process the parent of its descendants' orphans. Call it before starting any.
func Adopt() {
	adopting = true
	adoptOrphans()
	deaths := make(chan os.Signal, 1)
	signal.Notify(deaths, syscall.SIGCHLD)
	go func() {
		for range deaths {
			// Exits come in bursts, and each scan reads the whole process table.
			time.Sleep(200 * time.Millisecond)
			reap()
		}
	}()
}

// reap collects adopted orphans that have exited, since to a script that waits for one, a zombie looks alive.
func reap() {
	starting.Lock()
	defer starting.Unlock()
	self, _ := inspect(os.Getpid())
	for pid, p := range processes() {
		if !started[pid] && p.zombie && p.parent == self.PID && p.session != self.session {
			_, _ = syscall.Wait4(pid, nil, syscall.WNOHANG, nil)
		}
	}
}

// Package proc starts processes, and ends exactly the ones that we started.
// A process is known by its id and start time, never by name.
package proc

import (
	"os"
	"slices"
	"syscall"
	"time"
)

// ID names one process for all time, although its pid may be used again.
type ID struct {
	PID   int    `json:"pid"`
	Start uint64 `json:"start"`
}

// process is a row of the process table.
type process struct {
	ID
	parent, session int
	zombie          bool
}

// Self is this process.
func Self() ID {
	self, _ := inspect(os.Getpid())
	return self.ID
}

// Alive reports whether the process still runs.
func (id ID) Alive() bool {
	found, ok := inspect(id.PID)
	return ok && found.ID == id && !found.zombie
}

// Arguments is the process's command line.
func (id ID) Arguments() []string { return arguments(id.PID) }

// Dir is the process's working directory.
func (id ID) Dir() string { return workingDir(id.PID) }

// Signal signals the process if it still runs.
func (id ID) Signal(signal syscall.Signal) {
	if id.PID > 0 && id.Alive() {
		_ = syscall.Kill(id.PID, signal)
	}
}

// Strangers lists the processes that none of ours started, and whose arguments and working directory pass a test each.
func Strangers(runs func(args []string) bool, in func(dir string) bool) (found []ID) {
	self, _ := inspect(os.Getpid())
	ownerOf := owners()
	for _, pid := range pids() {
		if !runs(arguments(pid)) {
			continue
		}
		if p, ok := inspect(pid); ok && p.session != self.session && ownerOf(pid) == "" && in(workingDir(pid)) {
			found = append(found, p.ID)
		}
	}
	return found
}

// Daemons lists the copies of this program that run a hidden command in a folder.
func Daemons(command, dir string) (found []ID) {
	for _, pid := range pids() {
		if args := arguments(pid); len(args) > 1 && args[1] == command && workingDir(pid) == dir {
			if p, ok := inspect(pid); ok {
				found = append(found, p.ID)
			}
		}
	}
	return found
}

// Ancestors lists this process's parent, its parent, and so on.
func Ancestors() []ID {
	var line []ID
	for p, ok := inspect(os.Getppid()); ok && p.PID > 1; p, ok = inspect(p.parent) {
		line = append(line, p.ID)
	}
	return line
}

func processes() map[int]process {
	table := map[int]process{}
	for _, pid := range pids() {
		if p, ok := inspect(pid); ok {
			table[pid] = p
		}
	}
	return table
}

// Descendants lists a process's live children, their children, and so on.
func Descendants(pid int) []ID {
	children := map[int][]ID{}
	for _, p := range processes() {
		if !p.zombie {
			children[p.parent] = append(children[p.parent], p.ID)
		}
	}
	found := children[pid]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].PID]...)
	}
	return found
}

// groupWait is how long EndGroup leaves between TERM and KILL.
const groupWait = 250 * time.Millisecond

// EndGroup ends the process group that a child of ours leads, and its descendants in other groups, even if they are stopped.
func EndGroup(leader int) {
	child, _ := inspect(leader)
	family := append(Descendants(leader), child.ID)
	signal := func(signal syscall.Signal) {
		_ = syscall.Kill(-leader, signal)
		for _, id := range family {
			if group, _ := syscall.Getpgid(id.PID); group != leader {
				id.Signal(signal)
			}
		}
	}
	signal(syscall.SIGTERM)
	signal(syscall.SIGCONT)
	for begun := time.Now(); time.Since(begun) < groupWait && slices.ContainsFunc(family, ID.Alive); {
		time.Sleep(2 * time.Millisecond)
	}
	signal(syscall.SIGKILL)
}

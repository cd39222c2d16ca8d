package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"syscall"
)

// Command is the hidden command by which this program applies Landlock to itself, and then becomes another.
const Command = "__confine"

// The versions of Landlock that first refuse each thing.
const (
	landlockTruncation = 3
	landlockScopes     = 6
	landlockSockets    = 9
)

// landlockArgs are the words from Command up to the confined command.
func (p Policy) landlockArgs(version int, env []string) []string {
	// Hiding an entry of a writable folder would keep new files out of it, as an agent's state cannot bear.
	for _, path := range p.Protect {
		if slices.Contains(p.Write, filepath.Dir(path)) {
			p.Expose = append(slices.Clip(p.Expose), path)
		}
	}
	// Landlock cannot take back beneath a folder what it allows on it.
	p.Protect = slices.DeleteFunc(slices.Clone(p.Protect), func(path string) bool { return !slices.Contains(p.Write, path) })
	args := []string{Command, strconv.Itoa(version)}
	for _, r := range p.rules(env, exists) {
		args = append(args, string(r.access), r.path)
	}
	return append(args, "--")
}

// Confine is Command, given the words after it. It returns only if it fails.
func Confine(args []string) error {
	end := slices.Index(args, "--")
	if end < 0 || end%2 != 1 || end == len(args)-1 {
		return errors.New("no command to confine")
	}
	version, err := strconv.Atoi(args[0])
	if err != nil {
		return fmt.Errorf("read Landlock's version: %w", err)
	}
	var settled rules
	for pair := range slices.Chunk(args[1:end], 2) {
		settled = append(settled, rule{pair[1], access(pair[0])})
	}
	command := args[end+1:]
	program, err := exec.LookPath(command[0])
	if err != nil {
		return err
	}
	// Only the thread that is restricted goes on into the new program.
	runtime.LockOSThread()
	if err := restrictThread(version, settled); err != nil {
		return fmt.Errorf("apply Landlock: %w", err)
	}
	return fmt.Errorf("start %s: %w", program, syscall.Exec(program, command, os.Environ()))
}

package proc

import (
	"encoding/binary"
	"os/exec"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// zombieState is SZOMB in sys/proc.h.
const zombieState = 5

func pids() []int {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	found := make([]int, len(all))
	for i := range all {
		found[i] = int(all[i].Proc.P_pid)
	}
	return found
}

func inspect(pid int) (process, bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return process{}, false
	}
	session, _ := unix.Getsid(pid)
	return process{
		ID:      ID{PID: pid, Start: uint64(info.Proc.P_starttime.Nano())},
		parent:  int(info.Eproc.Ppid),
		session: session,
		zombie:  info.Proc.P_stat == zombieState,
	}, true
}

func environment(pid int) []byte {
	argumentsAndEnv, _ := unix.SysctlRaw("kern.procargs2", pid)
	return argumentsAndEnv
}

// arguments reads kern.procargs2: a count, the program's path, padding, and then the arguments.
func arguments(pid int) []string {
	raw := environment(pid)
	if len(raw) < 4 {
		return []string{""}
	}
	_, rest, _ := strings.Cut(string(raw[4:]), "\x00")
	words := strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
	return words[:min(len(words), max(1, int(binary.NativeEndian.Uint32(raw))))]
}

func workingDir(pid int) string { return strings.Join(workingDirs("-a", "-p", strconv.Itoa(pid)), "") }

// WorkingDirs lists the working directory of every process that we may look at.
func WorkingDirs() []string { return workingDirs() }

func workingDirs(selection ...string) []string {
	out, _ := exec.Command("/usr/sbin/lsof", append(selection, "-w", "-d", "cwd", "-F", "n")...).Output()
	var dirs []string
	for line := range strings.SplitSeq(string(out), "\n") {
		if dir, ok := strings.CutPrefix(line, "n"); ok {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// macOS hands orphans to launchd, so there they are found by their mark or their session.
func adoptOrphans() {}

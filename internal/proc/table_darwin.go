package proc

import (
	"os/exec"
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

// WorkingDirs lists the working directory of every process that we may look at.
func WorkingDirs() []string {
	out, _ := exec.Command("/usr/sbin/lsof", "-w", "-d", "cwd", "-F", "n").Output()
	var dirs []string
	for line := range strings.SplitSeq(string(out), "\n") {
		if dir, ok := strings.CutPrefix(line, "n"); ok {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// macOS hands orphans to launchd, so there they are found by their mark alone.
func adoptOrphans() {}

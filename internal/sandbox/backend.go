package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// BackendVar narrows the choice of back end, for tests: bubblewrap, landlock, landlock-N or none.
const BackendVar = "FANOUT_SANDBOX"

type kind string

const (
	bubblewrap kind = "bubblewrap"
	landlock   kind = "Landlock"
	seatbelt   kind = "Seatbelt"
)

// Backend is a way to apply a policy. The zero Backend is none.
type Backend struct {
	kind    kind
	program string
	// version is Landlock's.
	version int
	why     string
}

// Works reports whether there is a back end.
func (b Backend) Works() bool { return b.kind != "" }

// Why says why no back end works.
func (b Backend) Why() string { return b.why }

func (b Backend) String() string {
	if b.kind == landlock {
		return fmt.Sprint(b.kind, " ", b.version)
	}
	return cmp.Or(string(b.kind), "none")
}

// LeavesOpen lists what confined code can still reach.
func (b Backend) LeavesOpen() []string {
	if !b.Works() {
		return nil
	}
	open := []string{"the network"}
	switch b.kind {
	case bubblewrap:
		open = append(open, "abstract sockets", "a credentials file that is made or replaced while a command runs",
			"an agent's settings that are links, which can be replaced")
	case seatbelt:
		open = append(open, "the names of hidden files", "the keychain's service", "an agent's shell snapshots",
			"whatever else testing would find: it is untested")
	case landlock:
		open = append(open, "the names of hidden files", "the modes and times of your files", "your other terminals and /dev/shm",
			"an agent's settings that lie beside its state, and its shell snapshots")
		if b.version < landlockSockets {
			open = append(open, "sockets with a path, such as ssh-agent's and Docker's")
		}
		if b.version < landlockScopes {
			open = append(open, "abstract sockets", "signals to your other processes")
		}
	}
	return open
}

// Box prepares a policy. The environment says where hidden things are, so it is the command's before Environ.
func (b Backend) Box(p Policy, env []string) (Box, error) {
	for _, path := range slices.Concat(p.writes(), p.Protect, p.Hide, p.Read) {
		if !filepath.IsAbs(path) {
			return Box{}, fmt.Errorf("the sandbox needs absolute paths, not %q", path)
		}
	}
	if p.Temp != "" && !isDir(p.Temp) {
		return Box{}, fmt.Errorf("the sandbox's temporary folder %s is missing", p.Temp)
	}
	var args []string
	var err error
	switch b.kind {
	case bubblewrap:
		args, err = p.bubblewrapArgs(env)
	case landlock:
		args = p.landlockArgs(b.version, env)
	case seatbelt:
		args = []string{"-p", seatbeltProfile(p.rules(env, filepath.IsAbs)), "--"}
	default:
		err = fmt.Errorf("no sandbox works here: %s", b.why)
	}
	if err != nil {
		return Box{}, err
	}
	return Box{Prefix: append([]string{b.program}, args...)}, nil
}

// probes holds the outcome for each value of BackendVar.
var probes sync.Map

// Detect returns the best back end that really starts here. Seatbelt is untested, so it is used only where a sandbox is required.
func Detect(required bool) Backend {
	choice := os.Getenv(BackendVar)
	once, _ := probes.LoadOrStore(choice, sync.OnceValue(func() Backend { return probe(choice) }))
	found := once.(func() Backend)()
	if found.kind == seatbelt && !required {
		return Backend{why: `the macOS sandbox is untested, so it is used only under sandbox = "on"`}
	}
	return found
}

func probe(choice string) Backend {
	number, pinned := strings.CutPrefix(choice, "landlock-")
	version, err := strconv.Atoi(number)
	switch {
	case choice == "" && runtime.GOOS == "darwin":
		return try(Backend{kind: seatbelt, program: seatbeltProgram}, "-p", seatbeltProfile(rules{{"/var/empty", hidden}}))
	case choice == "":
		first := findBubblewrap()
		if first.Works() {
			return first
		}
		second := findLandlock(landlockVersion())
		if !second.Works() {
			second.why = first.why + ", and " + second.why
		}
		return second
	case choice == "bubblewrap":
		return findBubblewrap()
	case choice == "landlock":
		return findLandlock(landlockVersion())
	case pinned && err == nil:
		return findLandlock(version)
	}
	return Backend{why: BackendVar + " is " + choice}
}

func findBubblewrap() Backend {
	// A git client's hooks may have next to nothing on their PATH.
	for _, dir := range append(filepath.SplitList(os.Getenv("PATH")), "/usr/bin") {
		if program, err := exec.LookPath(filepath.Join(dir, "bwrap")); err == nil && filepath.IsAbs(dir) {
			masks := []string{"--tmpfs", "/tmp", "--dev-bind", os.DevNull, "/tmp/file", "--remount-ro", "/tmp"}
			return try(Backend{kind: bubblewrap, program: program}, slices.Concat(bubblewrapFlags, masks)...)
		}
	}
	return Backend{why: "bubblewrap is not installed"}
}

func findLandlock(version int) Backend {
	switch has := landlockVersion(); {
	case has == 0:
		return Backend{why: "the kernel has no Landlock"}
	case has < version:
		return Backend{why: fmt.Sprintf("the kernel has only Landlock %d", has)}
	case version < landlockTruncation:
		return Backend{why: fmt.Sprintf("Landlock %d is too weak (3 came with Linux 6.2)", version)}
	}
	program, err := os.Executable()
	if err := errors.Join(err, probeLandlock(version)); err != nil {
		return Backend{why: fmt.Sprintf("Landlock cannot be applied (%v)", err)}
	}
	return Backend{kind: landlock, program: program, version: version}
}

// try returns the back end if its program can run a command with those arguments.
func try(b Backend, args ...string) Backend {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, b.program, append(args, "--", "/bin/sh", "-c", ":")...)
	cmd.Dir, cmd.Env = "/", []string{}
	if output, err := cmd.CombinedOutput(); err != nil {
		said, _, _ := strings.Cut(strings.TrimSpace(string(output)), "\n")
		return Backend{why: fmt.Sprintf("%s cannot start (%s)", b.kind, cmp.Or(said, err.Error()))}
	}
	return b
}

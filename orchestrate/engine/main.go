package engine

import (
	"errors"
	"io"
	"log"
	"net"
	"os"
	"os/exec"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	"fanout/agents"
	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/internal/layout"
	"fanout/internal/proc"
	"fanout/internal/wire"
	"fanout/refs"
)

// firstCallWait is how long a new engine stays for the command that started it.
const firstCallWait = 5 * time.Second

// Main runs a repository's engine until nothing can move. It inherits the lock and the socket from start.
func Main(home layout.Home) error {
	lock, socket := proc.Inherited(0), proc.Inherited(1)
	defer lock.Close()
	listener, err := net.FileListener(socket)
	if err := errors.Join(err, socket.Close()); err != nil {
		return err
	}
	repo, err := git.OpenAt(home.GitDir)
	if err != nil {
		return err
	}
	defer repo.Close()
	if output, err := disk.OpenLog(home.EngineLog()); err == nil {
		log.SetOutput(output)
	}
	environments, err := disk.Share(envLock(envDir(home)))
	if err != nil {
		return err
	}
	defer environments.Close()
	e := &Engine{
		home: home, store: refs.Store{Repo: repo}, listener: listener, kicks: make(chan struct{}, 1),
		board: refs.Board{}, runs: map[string]*runState{}, gems: map[string]*gem{}, changed: map[*refs.Task]bool{},
		attempts: map[refs.Key]*attempt{}, batches: map[string]*batch{}, reserved: map[refs.Key]bool{},
		delivering: map[refs.Key]bool{}, followers: map[*follower]bool{},
	}
	e.stepped = sync.NewCond(&e.mu)
	e.mu.Lock()
	err = e.load()
	e.mu.Unlock()
	if err != nil {
		return err
	}
	go wire.Serve(listener, e.serve)
	time.AfterFunc(firstCallWait, func() { e.update(func() { e.called, e.asked = true, true }) })
	dismiss := make(chan func(), 1)
	go func() { dismiss <- startWatchdog(home, environments) }()
	e.loop()
	logged(os.RemoveAll(envDir(home)))
	(<-dismiss)()
	return nil
}

// startWatchdog leaves a shell that has another engine started if this one is killed, which it sees as the end
// of its input. After a crash it reads the stack trace instead, and stays quiet rather than repeat the crash.
func startWatchdog(home layout.Home, environments *os.File) (dismiss func()) {
	program, err := os.Executable()
	reader, writer, pipeErr := os.Pipe()
	if err = errors.Join(err, pipeErr); err == nil {
		cmd := exec.Command(proc.Sh, "-c", `read -r line || exec "$@"`, "sh", program, agents.WakeCommand, home.GitDir, home.Root)
		cmd.Stdin, cmd.ExtraFiles = reader, []*os.File{environments}
		err = errors.Join(proc.Start(cmd), reader.Close(), debug.SetCrashOutput(writer, debug.CrashOptions{}))
		if err == nil {
			return func() { _, _ = io.WriteString(writer, "\n"); _ = cmd.Wait() }
		}
	}
	log.Printf("no watchdog: %v", err)
	return func() {}
}

// checkSurroundings notices the repository or the socket being deleted under us.
func (e *Engine) checkSurroundings() {
	if !disk.Exists(e.home.State("engine.lock")) {
		// We may never have heard which process a supervisor is, but it ends when its worker does.
		var ending sync.WaitGroup
		for _, live := range e.attempts {
			live.process.Signal(syscall.SIGTERM)
			ending.Go(live.Owner().End)
		}
		ending.Wait()
		for _, running := range e.batches {
			running.cancel()
		}
		e.orphaned = true
		return
	}
	if socket := agents.EngineSocket(e.home); !disk.Exists(socket) && e.home.MakeRuntime() == nil {
		if listener, err := wire.Listen(socket); err == nil {
			_ = e.listener.Close()
			e.listener = listener
			go wire.Serve(listener, e.serve)
			e.watch(e.home.Runtime())
		}
	}
}

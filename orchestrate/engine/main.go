package engine

import (
	"context"
	"errors"
	"log"
	"net"
	"os"
	"os/exec"
	"runtime/debug"

	"fanout/agents"
	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/internal/layout"
	"fanout/internal/proc"
	"fanout/internal/wire"
	"fanout/orchestrate/jobs"
	"fanout/refs"
)

// Main runs a repository's engine until nothing can move. It inherits the lock and the socket from the client that starts it.
func Main(home layout.Home, rules ...func(*Engine) Rule) error {
	disk.Anchor(home.Root)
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
	environments, err := jobs.KeepEnvironments(home)
	if err != nil {
		return err
	}
	defer environments.Close()
	dismiss := make(chan func(), 1)
	go func() { dismiss <- startWatchdog(home, environments) }()
	defer func() { (<-dismiss)() }()

	ctx, cancel := context.WithCancelCause(context.Background())
	work := jobs.New(home, repo)
	defer work.Close()
	e := New(ctx, home, work, rules...)
	go e.listen(listener, work)
	err = e.Run()
	moved := home.Moved()
	wasMoved := moved != home && disk.Exists(moved.State("engine.lock"))
	if wasMoved {
		err = jobs.ErrMoved
	}
	// Whoever has connected just now is hung up on, and starts another engine.
	cancel(err)
	e.running.Wait()
	if wasMoved {
		// The workers go on, and an engine in the new place takes them over.
		logged(errors.Join(moved.MakeRuntime(), os.Rename(jobs.EnvDir(home), jobs.EnvDir(moved))))
		agents.Ring(moved, refs.Key{})
		return nil
	}
	logged(os.RemoveAll(jobs.EnvDir(home)))
	return err
}

// listen serves connections, and has the engine look around whenever its files have changed.
func (e *Engine) listen(listener net.Listener, work *jobs.Jobs) {
	go wire.Serve(listener, e.Serve)
	work.Watch(e.ctx, func() {
		// The runtime folder may have been cleaned.
		if socket := agents.EngineSocket(e.Home); !work.Gone() && !wire.Intact(socket) && e.Home.MakeRuntime() == nil {
			if next, err := wire.Listen(socket); err == nil {
				_ = listener.Close()
				next.SetUnlinkOnClose(false)
				listener = next
				go wire.Serve(listener, e.Serve)
			}
		}
		e.post(func() { e.lookAt(e.open) })
	})
	_ = listener.Close()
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
			return func() { _ = cmd.Process.Kill(); _ = cmd.Wait(); _ = writer.Close() }
		}
	}
	log.Printf("no watchdog: %v", err)
	return func() {}
}

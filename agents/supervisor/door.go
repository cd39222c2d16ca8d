package supervisor

import (
	"os"
	"slices"
	"sync"

	"fanout/agents"
	"fanout/internal/disk"
	"fanout/internal/wire"
)

// door is the supervisor's socket. It is open while the worktree is prepared, which may take
// minutes, and until there is a session to hand connections to, it takes messages itself.
type door struct {
	sockets agents.Sockets
	// replying counts the replies that are owed, which must get out before this process ends.
	replying sync.WaitGroup

	mu      sync.Mutex
	session *session
	closed  bool
	// file keeps the messages: first unread, which an earlier attempt left there, and then those that came early.
	file, unread string
	early        []*message
}

func (d *door) open(attempt agents.Attempt, file string) error {
	unread, _ := os.ReadFile(file)
	d.file, d.unread = file, string(unread)
	d.sockets.Handle = d.serve
	return d.sockets.Ensure(attempt)
}

func (d *door) serve(conn *wire.Conn) {
	var request agents.Request
	if conn.Receive(&request) != nil {
		return
	}
	switch session, kept := d.admit(request); {
	case session != nil:
		session.serve(conn, request)
	case kept != nil:
		defer d.replying.Done()
		_ = conn.Send(agents.Reply{Receipt: kept.await(request.Wait)})
	}
}

// admit returns the session if there is one, or else the request's message if that could be kept.
func (d *door) admit(request agents.Request) (*session, *message) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.session != nil || d.closed || request.Op != agents.Send {
		return d.session, nil
	}
	m := sentMessage(request.Text)
	early := append(slices.Clip(d.early), m)
	if disk.Write(d.file, []byte(joined(append([]string{d.unread}, texts(early)...)))) != nil {
		return nil, nil
	}
	d.early = early
	d.replying.Add(1)
	return nil, m
}

// handOver gives a session all further requests, and returns the messages that have waited for it.
func (d *door) handOver(to *session) (unread string, early []*message) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.session = to
	early, d.early = d.early, nil
	return d.unread, early
}

// close leaves the messages that no session has taken for the next attempt.
func (d *door) close() {
	d.mu.Lock()
	d.closed = true
	for _, m := range d.early {
		m.settle(agents.Queued)
	}
	d.mu.Unlock()
	d.replying.Wait()
	d.sockets.Close()
}

package engine

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"fanout/internal/fault"
	"fanout/internal/wire"
	"fanout/orchestrate/request"
	"fanout/refs"
)

// serve answers the requests of one connection, which keeps the engine alive while it is open.
func (e *Engine) serve(conn *wire.Conn) {
	e.mu.Lock()
	e.errands, e.called = e.errands+1, true
	e.mu.Unlock()
	defer e.update(func() { e.errands-- })
	for {
		var envelope request.Envelope
		if conn.Receive(&envelope) != nil {
			return
		}
		request := decode(envelope)
		_ = conn.Send(Reply{Working: true})
		e.mu.Lock()
		e.offerEnv(request.Offer)
		e.asked = true
		e.mu.Unlock()
		switch {
		case request.Rung != nil:
			e.update(func() { e.rung(*request.Rung) })
		case request.Op == Follow:
			_ = conn.Send(Reply{})
			e.follow(conn, request.Runs)
			return
		default:
			var reply Reply
			var err error
			done := make(chan struct{})
			go func() { e.update(func() { reply.Keys, err = e.answer(request) }); close(done) }()
			for done != nil {
				select {
				case <-done:
					done = nil
				case <-time.After(500 * time.Millisecond):
					_ = conn.Send(Reply{Working: true})
				}
			}
			if err != nil {
				reply.Error, reply.BadInput = err.Error(), fault.IsInput(err)
			}
			_ = conn.Send(reply)
		}
	}
}

func (e *Engine) rung(key refs.Key) {
	if live := e.attempts[key]; live != nil {
		e.absorb(live, live.State())
	}
	e.hear()
}

func (e *Engine) answer(request Request) (keys []refs.Key, err error) {
	switch request.Op {
	case "permit", "court.ending":
	case Submit:
		err = e.submit(request)
	case Uncrown:
		e.crown(nil)
	case Crown, Post:
		err = e.address(request)
	case Pipe:
		err = e.pipe(request)
	default:
		keys = e.sync()
		if request.Op != Sync {
			keys, err = e.act(request)
		}
	}
	if trouble := e.commit(); err == nil && trouble != nil {
		err = fmt.Errorf("write the records: %w", trouble)
	}
	return keys, err
}

// follower is a connection that is sent every change. It never holds the engine up.
type follower struct {
	frames [][]byte
	wake   chan struct{}
	// caughtUp says that it has been sent the whole board.
	caughtUp bool
}

func (f *follower) send(frame []byte) {
	f.frames = append(f.frames, frame)
	select {
	case f.wake <- struct{}{}:
	default:
	}
}

func (e *Engine) busy() bool { return e.notifying+e.settling > 0 }

func (e *Engine) frame(tasks []*refs.Task) []byte {
	frame := Frame{Tasks: tasks, Busy: e.busy()}
	runs := map[string]*refs.Run{}
	for _, task := range tasks {
		runs[task.Run] = e.board[task.Run]
	}
	frame.Runs = slices.Collect(maps.Values(runs))
	if e.trouble != nil {
		frame.Trouble = e.trouble.Error()
	}
	data, _ := json.Marshal(frame)
	return append(data, '\n')
}

func (e *Engine) publish(written []*refs.Task) {
	news := len(written) > 0 || e.trouble != nil || e.toldBusy != e.busy()
	e.toldBusy = e.busy()
	changes := sync.OnceValue(func() []byte { return e.frame(written) })
	for f := range e.followers {
		if !f.caughtUp {
			var tasks []*refs.Task
			for _, run := range e.board {
				tasks = append(tasks, run.Tasks...)
			}
			f.caughtUp = true
			f.send(e.frame(tasks))
		} else if news {
			f.send(changes())
		}
	}
}

func (e *Engine) follow(conn *wire.Conn, runs []string) {
	f := &follower{wake: make(chan struct{}, 1)}
	e.update(func() {
		for _, id := range runs {
			_, err := e.run(id)
			logged(err)
		}
		e.followers[f], e.urgent = true, true
	})
	defer e.update(func() { delete(e.followers, f) })
	hungUp := make(chan struct{})
	go func() {
		_, _ = conn.Read(make([]byte, 1))
		close(hungUp)
	}()
	for {
		select {
		case <-hungUp:
			return
		case <-f.wake:
		}
		e.mu.Lock()
		frames := f.frames
		f.frames = nil
		e.mu.Unlock()
		for _, frame := range frames {
			_, _ = conn.Write(frame)
		}
	}
}

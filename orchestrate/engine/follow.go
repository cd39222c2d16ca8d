package engine

import (
	"encoding/json"

	"fanout/internal/wire"
	"fanout/orchestrate/request"
	"fanout/refs"
)

// follower is a connection that is sent every change, once that is on record.
type follower struct {
	runs   []string
	frames chan []byte
	// told is the last frame that it was sent, without its records.
	told request.Frame
}

// maxBehind is how many frames a follower may lag. One that lags more is hung up on, and starts over.
const maxBehind = 1024

// stream sends frames until either side hangs up.
func (e *Engine) stream(conn *wire.Conn, runs []string) {
	f := &follower{runs: runs, frames: make(chan []byte, maxBehind)}
	e.post(func() { e.follow(f) })
	defer e.post(func() { delete(e.followers, f) })
	hungUp := make(chan struct{})
	go func() {
		_, _ = conn.Read(make([]byte, 1))
		close(hungUp)
	}()
	for {
		select {
		case <-hungUp:
			return
		case frame, open := <-f.frames:
			if _, err := conn.Write(frame); err != nil || !open {
				return
			}
		}
	}
}

// follow sends a new follower the whole board.
func (e *Engine) follow(f *follower) {
	for _, r := range e.runs {
		r.hurry()
	}
	frame := e.statusFrame(f)
	for id, run := range e.board {
		if r := e.runs[id]; r != nil {
			run = r.saved
		}
		frame.Runs, frame.Tasks = append(frame.Runs, run), append(frame.Tasks, run.Tasks...)
	}
	e.followers[f] = true
	e.send(f, frame)
}

// statusFrame is a frame that says how a follower's runs stand besides their records.
func (e *Engine) statusFrame(f *follower) (frame request.Frame) {
	for _, id := range f.runs {
		if r := e.runs[id]; r != nil {
			frame.Busy = frame.Busy || e.ruleJobs+r.notifying > 0 || r.saving || r.urgent || r.trouble != nil
			if r.trouble != nil {
				frame.Trouble = r.trouble.Error()
			}
		}
	}
	return frame
}

// publish sends the followers the tasks that a run has just saved, or with none, the news of their runs if there is any.
func (e *Engine) publish(r *run, saved []*refs.Task) {
	for f := range e.followers {
		frame := e.statusFrame(f)
		if len(saved) > 0 {
			frame.Runs, frame.Tasks = []*refs.Run{r.saved}, saved
		}
		if len(saved) > 0 || f.told.Busy && !frame.Busy || f.told.Trouble != frame.Trouble {
			e.send(f, frame)
		}
	}
}

func (e *Engine) send(f *follower, frame request.Frame) {
	f.told = request.Frame{Busy: frame.Busy, Trouble: frame.Trouble}
	data, _ := json.Marshal(frame)
	select {
	case f.frames <- append(data, '\n'):
	default:
		delete(e.followers, f)
		close(f.frames)
	}
}

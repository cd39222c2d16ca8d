package engine

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"fanout/internal/fault"
	"fanout/internal/wire"
	"fanout/orchestrate/request"
	"fanout/refs"
)

// Call is a request that the engine has yet to answer.
type Call struct {
	request.Caller
	ID string
	// Env is the caller's environment. A worker has none to give, since it changes no run's.
	Env []string

	engine *Engine
	// replies go to each connection on which the request has come.
	replies []chan<- request.Reply
	// job is work that only the caller wants, which ends if they hang up.
	job *job
	// failure is the error of a job that was done for it.
	failure error
}

// Handle has the engine answer requests of a type. The handler must end by calling the call's Reply or Fail.
func Handle[R any](e *Engine, handler func(*Call, R)) {
	var asked R
	e.handlers[request.Kind(asked)] = func(call *Call, body json.RawMessage) {
		var asked R
		if err := json.Unmarshal(body, &asked); err != nil {
			call.Fail(err)
			return
		}
		handler(call, asked)
	}
}

// Fail answers with an error, at once.
func (c *Call) Fail(err error) { c.answer(nil, err) }

// Reply answers once the tasks that were acted on are on record, with any attempts that this has set off.
func (c *Call) Reply(tasks []*refs.Task, err error) {
	e := c.engine
	e.When(func() bool { return !slices.ContainsFunc(tasks, isStarting) }, func() {
		changes := e.flush(tasks)
		e.When(changes.settled, func() {
			if trouble := changes.trouble(); err == nil && trouble != nil {
				err = fmt.Errorf("write the records: %w; we keep trying, and git fanout doctor mends a broken ref", trouble)
			}
			c.answer(tasks, err)
		})
	})
}

func (c *Call) answer(tasks []*refs.Task, err error) {
	var reply request.Reply
	for _, task := range tasks {
		reply.Keys = append(reply.Keys, task.Key())
	}
	if err != nil {
		reply.Error, reply.BadInput = err.Error(), fault.IsInput(err)
	}
	for _, each := range c.replies {
		each <- reply
	}
	delete(c.engine.calls, c.ID)
}

func (c *Call) cancel() {
	if c != nil && c.job != nil {
		c.job.cancel()
	}
}

// Stamp notes on a task that the call is changing it, and reports false if it has done so before, under an engine that was killed.
func (c *Call) Stamp(task *refs.Task) (first bool) {
	first, task.Request = task.Request != c.ID, c.ID
	c.engine.touch(task, false)
	return first
}

// Serve answers the requests of one connection, which keeps the engine alive while it is open.
func (e *Engine) Serve(conn *wire.Conn) {
	if !e.post(func() { e.busy++ }) {
		return
	}
	release := sync.OnceFunc(func() { e.post(func() { e.busy-- }) })
	defer release()
	for envelope := (request.Envelope{}); conn.Receive(&envelope) == nil; envelope = (request.Envelope{}) {
		if envelope.Task != nil {
			key := *envelope.Task
			e.post(func() { e.onBell(key) })
			continue
		}
		replies, received := make(chan request.Reply, 1), envelope
		if !e.post(func() { e.When(func() bool { return true }, func() { e.dispatch(received, replies) }) }) || !e.answer(conn, replies) {
			e.post(func() { e.calls[received.ID].cancel() })
			return
		}
		var asked request.Follow
		if envelope.Kind == request.Kind(asked) && json.Unmarshal(envelope.Body, &asked) == nil {
			if asked.Passive {
				release()
			}
			e.stream(conn, asked.Runs)
			return
		}
	}
}

// answer sends a reply, and until there is one, a sign of life whenever the engine's goroutine has given one.
func (e *Engine) answer(conn *wire.Conn, replies <-chan request.Reply) bool {
	for beat := time.Tick(request.Heartbeat); conn.Send(request.Reply{Working: true}) == nil; {
		select {
		case reply := <-replies:
			return conn.Send(reply) == nil
		case <-beat:
		}
		if !e.post(func() {}) {
			break
		}
	}
	return false
}

func (e *Engine) dispatch(envelope request.Envelope, replies chan<- request.Reply) {
	e.called = true
	if earlier := e.calls[envelope.ID]; earlier != nil {
		earlier.replies = append(earlier.replies, replies)
		return
	}
	call := &Call{Caller: envelope.Caller, ID: envelope.ID, engine: e, replies: []chan<- request.Reply{replies}}
	e.calls[call.ID] = call
	if call.Worker == "" {
		call.Env = strings.Split(string(envelope.Env), "\x00")
	}
	for id, r := range e.runs {
		if r.env.Lost() && !call.Descendant && r.Unfinished() > 0 {
			e.SetEnv(id, call.Env)
		}
	}
	if handler := e.handlers[envelope.Kind]; handler != nil {
		handler(call, envelope.Body)
	} else {
		call.Fail(fmt.Errorf("unknown request %q: the engine is of another version; it exits when its runs end", envelope.Kind))
	}
}

// onBell takes in that a task has news, in its attempt's state or in the quest log.
func (e *Engine) onBell(key refs.Key) {
	if live := e.attempts[e.board.Task(key)]; live != nil {
		live.call()
	}
	for _, rule := range e.rules {
		rule.Listen()
	}
}

package request

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"fanout/internal/fault"
	"fanout/internal/layout"
	"fanout/internal/wire"
)

// Heartbeat is how often an engine says that it is still working on a request.
const Heartbeat = 500 * time.Millisecond

// maxRestarts bounds how often one request outlives the engine that it was put to.
const maxRestarts = 20

// Client talks to a repository's engine, starting one whenever there is none.
type Client struct {
	Home   layout.Home
	Caller Caller
	conn   *wire.Conn
}

// Close hangs up, after which an engine with nothing to do exits.
func (c *Client) Close() {
	if c.conn != nil {
		_ = c.conn.Close()
		c.conn = nil
	}
}

// Do makes a request. If the engine dies first, the request is put to the next.
func (c *Client) Do(request any) (reply Reply, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return reply, err
	}
	envelope := Envelope{ID: rand.Text(), Caller: c.Caller, Env: []byte(strings.Join(CallerEnv(), "\x00")), Kind: Kind(request), Body: body}
	for try := range maxRestarts {
		// An engine that is exiting hangs up at once on all who call, for as long as that takes.
		time.Sleep(time.Duration(try) * 10 * time.Millisecond)
		if c.conn == nil {
			if err := c.connect(); err != nil {
				return reply, err
			}
		}
		if reply, err = c.exchange(envelope); err == nil {
			return reply, reply.err()
		}
		c.Close()
	}
	return reply, fmt.Errorf("the engine keeps stopping; see %s", c.Home.EngineLog())
}

func (r Reply) err() error {
	switch {
	case r.Error == "":
		return nil
	case r.BadInput:
		return fault.Inputf("%s", r.Error)
	}
	return errors.New(r.Error)
}

// exchange sends a request, and waits for its answer for as long as the engine shows signs of life.
func (c *Client) exchange(envelope Envelope) (Reply, error) {
	// Seconds are counted, and not measured, since we may have been suspended ourselves.
	var silent atomic.Int32
	over := make(chan struct{})
	defer close(over)
	go func() {
		for tick := time.Tick(2 * Heartbeat); ; {
			select {
			case <-over:
				return
			case <-tick:
			}
			if seconds := int(silent.Add(1)); seconds > 1 {
				c.wakeOrKill(seconds)
			}
		}
	}()

	err := c.conn.Send(envelope)
	for first := true; err == nil; first = false {
		var reply Reply
		err = c.conn.Receive(&reply)
		silent.Store(0)
		switch {
		case err != nil || reply.Working:
		case first:
			// Ours says first that it is working. This one was started by a program that has since been replaced.
			c.signal(syscall.SIGKILL)
			err = errors.New("the engine is of another version")
		default:
			return reply, nil
		}
	}
	return Reply{}, err
}

// Follow passes on frames, until see says that it has seen enough or ctx ends.
// A passive follower is also done when the engine has exited.
func (c *Client) Follow(ctx context.Context, request Follow, see func(Frame) (enough bool)) error {
	defer c.Close()
	for ctx.Err() == nil {
		if _, err := c.Do(request); err != nil {
			return err
		}
		conn := c.conn
		release := context.AfterFunc(ctx, func() { _ = conn.Close() })
		enough := false
		for frame := (Frame{}); !enough && conn.Receive(&frame) == nil; frame = (Frame{}) {
			enough = see(frame)
		}
		release()
		if c.Close(); enough || request.Passive {
			return nil
		}
	}
	return ctx.Err()
}

package supervisor

import (
	"fmt"
	"time"

	"fanout/agents"
	"fanout/agents/driver/terminal"
	"fanout/internal/wire"
)

// receiptWait is how long a sender waits for an idle worker's receipt.
const receiptWait = 5 * time.Second

// maxSide bounds the size of a terminal, and so the emulator's memory.
const maxSide = 500

// do runs f in the session's own goroutine, and reports false if the session is over.
func (h *session) do(f func()) bool {
	done := make(chan struct{})
	select {
	case h.calls <- func() { f(); h.publish(); close(done) }:
		<-done
		return true
	case <-h.over:
		return false
	}
}

// serve answers one request. If the session is over, it hangs up.
func (h *session) serve(conn *wire.Conn) {
	var request agents.Request
	if conn.Receive(&request) != nil {
		return
	}
	var reply agents.Reply
	var err error
	var action func()
	sent := &message{text: request.Text, personal: true, receipt: make(chan agents.Receipt, 1)}
	switch request.Op {
	case agents.Send:
		// The question that this answers may be in the log and not yet read.
		action = func() { h.look(); reply.Receipt = h.tell(sent) }
	case agents.Decide:
		action = func() { err = h.decide(request) }
	case agents.Screen:
		action = func() { reply.Screen = h.screenText() }
	case agents.Resize:
		action = func() { h.resize(request) }
	case agents.Attach, agents.Native:
		h.attach(conn, request)
		return
	default:
		action = func() { err = fmt.Errorf("unknown request %q", request.Op) }
	}
	if !h.do(action) {
		return
	}
	if request.Op == agents.Send && reply.Receipt == "" {
		// Once it is in the worker's input it will arrive, if the worker lives: to say otherwise invites a second copy.
		reply.Receipt = agents.Queued
		if request.Wait {
			select {
			case reply.Receipt = <-sent.receipt:
			case <-time.After(receiptWait):
			}
		}
	}
	if err != nil {
		reply.Error = err.Error()
	}
	_ = conn.Send(reply)
}

func (h *session) resize(request agents.Request) {
	if h.screen != nil && request.Width > 0 && request.Height > 0 {
		h.screen.Resize(min(request.Width, maxSide), min(request.Height, maxSide))
	}
}

// attach joins a connection to the worker's output, and to its keys if it is on a terminal.
func (h *session) attach(conn *wire.Conn, request agents.Request) {
	var reply agents.Reply
	var screen *terminal.Terminal
	var output chan []byte
	if !h.do(func() {
		if request.Op == agents.Native {
			if err := h.goNative(); err != nil {
				reply.Error = err.Error()
				return
			}
		}
		h.resize(request)
		output, screen = h.feed.attach(), h.screen
		if reply.Raw, reply.Screen = screen != nil, h.screenText(); reply.Raw {
			reply.Screen = screen.Paint()
			screen.Attended.Store(request.Width > 0)
		}
	}) || conn.Send(reply) != nil && output == nil || reply.Error != "" {
		return
	}
	go func() {
		defer h.feed.detach(output)
		keys := make([]byte, 4096)
		for n, err := conn.Read(keys); err == nil; n, err = conn.Read(keys) {
			if screen != nil {
				screen.Type(keys[:n])
			}
		}
	}()
	for chunk := range output {
		_, _ = conn.Write(chunk)
	}
	if screen != nil {
		screen.Attended.Store(false)
	}
	h.do(func() {
		if request.Op == agents.Native && h.native && h.screen == screen {
			h.handBack()
		}
	})
}

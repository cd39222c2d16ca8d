package supervisor

import (
	"bytes"
	"fmt"
	"time"

	"fanout/agents"
	"fanout/agents/driver/terminal"
	"fanout/agents/quest"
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
	case h.calls <- func() { h.followMove(); f(); h.publish(); close(done) }:
		<-done
		return true
	case <-h.ended:
		return false
	}
}

// serve answers one request. If the session is over, it hangs up.
func (h *session) serve(conn *wire.Conn, request agents.Request) {
	if request.Op == agents.Attach || request.Op == agents.Native {
		h.attach(conn, request)
		return
	}
	var reply agents.Reply
	sent := sentMessage(request.Text)
	if !h.do(func() { h.door.replying.Add(1); reply = h.act(request, sent) }) {
		return
	}
	defer h.door.replying.Done()
	if reply.Receipt == "" && !reply.Late && (request.Op == agents.Send || request.Op == agents.Heard) {
		reply.Receipt = sent.await(request.Wait)
	}
	_ = conn.SetWriteDeadline(time.Now().Add(receiptWait))
	_ = conn.Send(reply)
}

func (h *session) act(request agents.Request, sent *message) (reply agents.Reply) {
	switch request.Op {
	case agents.Send:
		// The question that this answers may be in the log and not yet read.
		if h.refresh(); h.outcome.Status != "" {
			return agents.Reply{Late: true}
		}
		reply.Receipt = h.tell(sent)
	case agents.Report:
		h.takeEvents()
		if err := quest.AppendOnce(h.Gem.Quest(), request.Line); err != nil {
			reply.Error = err.Error()
		}
		h.refresh()
		// The engine passes lines on to other workers.
		h.changed = true
	case agents.Heard:
		reply.Receipt = h.confirm(sent)
	case agents.Decide:
		if err := h.decide(request); err != nil {
			reply.Error = err.Error()
		}
	case agents.Screen:
		reply.Screen = h.screenText()
	case agents.Resize:
		h.resize(request)
	default:
		reply.Error = fmt.Sprintf("unknown request %q", request.Op)
	}
	return reply
}

// await is the receipt of a message that is in the worker's input. It will arrive
// if the worker lives, so while it does, to deny that would invite a second copy.
func (m *message) await(wait bool) agents.Receipt {
	if !wait {
		return agents.Queued
	}
	select {
	case receipt := <-m.receipt:
		return receipt
	case <-time.After(receiptWait):
		return agents.Queued
	}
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
	if !h.do(func() { reply, output = h.admit(request); screen = h.screen }) {
		return
	}
	_ = conn.Send(reply)
	if reply.Error != "" {
		return
	}
	go func() {
		defer h.feed.detach(output)
		h.passKeys(conn, screen)
	}()
	for chunk := range output {
		_, _ = conn.Write(chunk)
	}
	if screen != nil && request.Width > 0 {
		screen.Attendants.Add(-1)
	}
	h.do(func() {
		if request.Op == agents.Native && h.native && h.screen == screen {
			h.handBack()
		}
	})
}

// admit returns what someone who attaches sees first, and the output from then on.
func (h *session) admit(request agents.Request) (agents.Reply, chan []byte) {
	if request.Op == agents.Native {
		if err := h.goNative(); err != nil {
			return agents.Reply{Error: err.Error()}, nil
		}
	}
	h.resize(request)
	output := h.feed.attach()
	if h.screen == nil {
		return agents.Reply{Screen: h.screenText()}, output
	}
	picture := h.screen.Paint()
	if request.Width > 0 {
		h.screen.Attendants.Add(1)
	}
	return agents.Reply{Raw: true, Screen: picture}, output
}

// passKeys returns when the person has left. A line that they enter answers the worker's question.
func (h *session) passKeys(conn *wire.Conn, screen *terminal.Terminal) {
	keys := make([]byte, 4096)
	for n, err := conn.Read(keys); err == nil; n, err = conn.Read(keys) {
		if screen == nil {
			continue
		}
		if bytes.ContainsAny(keys[:n], "\r\n") {
			h.do(func() { h.refresh(); h.question = nil; h.noteActivity() })
		}
		screen.Type(keys[:n])
	}
}

package supervisor

import (
	"errors"
	"fmt"
)

// goNative gives the conversation to a person, in the agent's own interface.
func (h *session) goNative() (err error) {
	if h.native {
		return nil
	}
	if _, ok := h.preset(); !ok {
		return fmt.Errorf("agent %s has no interface that we can open; attach without --native", h.Task.Agent)
	}
	if h.state.Session == "" {
		return errors.New("its conversation has not begun yet")
	}
	h.stopWorker()
	h.clearTurn()
	h.question, h.limit = nil, nil
	h.retry.Stop()
	if h.screen, err = h.startNative(h.feed); err != nil {
		h.handBack()
		return err
	}
	h.worker, h.native = h.screen, true
	return nil
}

// handBack takes the conversation back from a person.
func (h *session) handBack() {
	h.stopWorker()
	h.Owner().End()
	h.native = false
	h.feed.detachAll()
	h.refresh()
	if h.claim != nil {
		h.end(reported(h.claim))
		return
	}
	h.start("The user has left this conversation to you again. Carry on with the task, and report when you finish.")
}

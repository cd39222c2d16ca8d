package stdio

import (
	"fmt"
	"strconv"

	"fanout/agents/driver"
)

// Approve puts a call before the supervisor, and hands the answer to settle.
func (c *Conversation) Approve(call driver.Call, settle func(driver.Answer)) {
	c.hold(settle, func(id string) driver.Event { return driver.Approval{ID: id, Call: call} })
}

// Ask puts a question before the supervisor, and hands the answer to settle.
func (c *Conversation) Ask(text string, settle func(driver.Answer)) {
	c.hold(settle, func(id string) driver.Event { return driver.Question{ID: id, Text: text} })
}

// Answer implements driver.Driver.
func (c *Conversation) Answer(id string, answer driver.Answer) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.exited {
		return errExited
	}
	settle, ok := c.held[id]
	if !ok {
		return fmt.Errorf("the agent is not waiting for an answer to %q", id)
	}
	delete(c.held, id)
	settle(answer)
	return nil
}

func (c *Conversation) hold(settle func(driver.Answer), event func(id string) driver.Event) {
	if c.Interrupted() {
		settle(driver.Answer{})
		return
	}
	c.holds++
	id := strconv.Itoa(c.holds)
	c.held[id] = settle
	c.Emit(event(id))
}

func (c *Conversation) denyHeld() {
	for _, settle := range c.held {
		settle(driver.Answer{})
	}
	clear(c.held)
}

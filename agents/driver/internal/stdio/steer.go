package stdio

// Joiner is a Protocol whose agent takes messages in the middle of a turn.
type Joiner interface {
	// Join adds a message to a turn that the agent has accepted. The protocol emits Heard for it, or sees that it is dropped.
	Join(text string)
}

// Steer implements driver.Driver.
func (c *Conversation) Steer(text string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	joiner, ok := c.protocol.(Joiner)
	switch t := c.turn; {
	case !ok || c.exited:
		return false
	case t == nil || t.interrupted: // TurnEnded is on its way, and says that the message was dropped.
	case t.accepted:
		joiner.Join(literal(text))
	default:
		t.early = append(t.early, literal(text))
	}
	return true
}

// CutShort interrupts the turn, for a Joiner whose agent will not take a message after all.
func (c *Conversation) CutShort() { c.interrupt() }

func (c *Conversation) joinEarly() {
	if joiner, ok := c.protocol.(Joiner); ok && !c.turn.interrupted {
		for _, text := range c.turn.early {
			joiner.Join(text)
		}
	}
}

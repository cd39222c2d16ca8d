package supervisor

import "time"

func idleTimer() *time.Timer {
	timer := time.NewTimer(time.Hour)
	timer.Stop()
	return timer
}

// countdown is a timer that does not run while the worker waits for someone else.
type countdown struct {
	*time.Timer
	left    time.Duration
	since   time.Time
	limited bool
}

func newCountdown(limit time.Duration) *countdown {
	return &countdown{Timer: idleTimer(), left: limit, limited: limit > 0}
}

func (c *countdown) pause(paused bool) {
	switch running := !c.since.IsZero(); {
	case !c.limited:
	case paused && running:
		c.Stop()
		c.left, c.since = c.left-time.Since(c.since), time.Time{}
	case !paused && !running:
		c.Reset(c.left)
		c.since = time.Now()
	}
}

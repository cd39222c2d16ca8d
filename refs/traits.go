package refs

// A task's traits are all that the engine, the scheduler and a supervisor know of its part in a swarm, a pipeline or a court.

// Resident reports whether the task has no end: once its work has landed, it waits for more.
func (t *Task) Resident() bool { return t.Seat != nil }

// Stays reports whether the task's worker waits for messages when it has nothing to do.
func (t *Task) Stays() bool { return t.Resident() || t.Crowned }

// Deferred reports whether the task's rule keeps it from starting.
func (t *Task) Deferred() bool { return t.Step != nil && t.Step.Deferred }

// Contends reports whether the task's work may land only once its rule has chosen it.
func (t *Task) Contends() bool { return t.Arm != nil && !t.Arm.Won }

// WritesCheckout reports whether the task changes the user's own checkout.
func (t *Task) WritesCheckout() bool { return t.InPlace() && !t.ReadOnly && t.Step == nil }

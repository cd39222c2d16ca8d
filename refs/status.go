package refs

// Status is where a task stands.
type Status string

// The statuses, in the order in which a task meets them.
const (
	Pending   Status = "pending"
	Ready     Status = "ready"
	Running   Status = "running"
	Waiting   Status = "waiting"
	Review    Status = "review"
	Queued    Status = "queued"
	Completed Status = "completed"
	Blocked   Status = "blocked"
	Failed    Status = "failed"
	Stopped   Status = "stopped"
	Dropped   Status = "dropped"
	Undone    Status = "undone"
)

// Finished reports whether nothing more will become of the task.
func (s Status) Finished() bool { return s == Completed || s == Dropped || s == Undone }

// Stuck reports whether the task rests until a person moves it.
func (s Status) Stuck() bool { return s == Review || s == Blocked || s == Failed || s == Stopped }

// Cause is why a task is waiting or stuck, for programs; Task.Detail says it for people.
type Cause string

// WithPerson is the cause of a running task whose worker is a person, and has its worktree.
const WithPerson Cause = "person"

// Idle is the cause of a running seat that is between turns.
const Idle Cause = "idle"

// ClusterQueue is the cause of a ready task whose attempt has begun, and waits in a cluster's queue.
const ClusterQueue Cause = "cluster"

// Why a task is waiting. An Overload that has lasted is an Outage, of which a person is told.
const (
	Question  Cause = "question"
	Approval  Cause = "approval"
	RateLimit Cause = "rate-limit"
	Overload  Cause = "overload"
	Outage    Cause = "outage"
	SignIn    Cause = "sign-in"
	NoCredit  Cause = "credit"
	Budget    Cause = "budget"
	Silence   Cause = "silence"
	Dialog    Cause = "dialog"
)

// Why a task is stuck.
const (
	SetupFailed  Cause = "setup"
	WorkerFailed Cause = "worker"
	TimedOut     Cause = "timeout"
	SaidBlocked  Cause = "said-blocked"
	Unreported   Cause = "unreported"
	Unread       Cause = "unread"
	Uncommitted  Cause = "uncommitted"
	Stranded     Cause = "stranded"
	CheckFailed  Cause = "check"
	GateFailed   Cause = "gate"
	TargetRed    Cause = "target-red"
	Conflicted   Cause = "conflicts"
	DepsConflict Cause = "dependencies-conflict"
	DirtyTarget  Cause = "dirty"
	MergeFailed  Cause = "merge"
	ReviewAsked  Cause = "review"
	OutOfScope   Cause = "scope"
	Rejected     Cause = "reviewer"
	Unreviewed   Cause = "no-verdict"
	AwaitsDeps   Cause = "dependencies"
	Contending   Cause = "swarm"
)

// LeftTarget is the cause of an undone task whose landing someone has taken out of the target's history.
const LeftTarget Cause = "left-target"

// Reworkable reports whether a run may hand this trouble back to the worker unasked.
func (c Cause) Reworkable() bool { return c == CheckFailed || c == GateFailed || c == Conflicted }

// OfProvider reports whether an agent's provider does not serve it.
func (c Cause) OfProvider() bool {
	return c == RateLimit || c == Overload || c == Outage || c == SignIn || c == NoCredit
}

// Trouble words a provider's refusal to serve an agent.
func (c Cause) Trouble(agent string) string {
	return agent + map[Cause]string{
		RateLimit: " has hit a rate limit", Overload: "'s provider is overloaded or out of reach",
		Outage: "'s provider is still overloaded or out of reach",
		SignIn: " could not sign in", NoCredit: " has run out of credit",
	}[c]
}

// OfTarget reports whether the merge queue refused sound work, so that it needs no worker to try again.
func (c Cause) OfTarget() bool { return c == DirtyTarget || c == TargetRed || c == MergeFailed }

// Doubted reports whether the task is held since something spoke against it, and not only since a person asked to see it.
func (c Cause) Doubted() bool { return c == OutOfScope || c == Rejected || c == Unreviewed }

// OnlyWaits reports whether the task is done and checked, and kept from landing by nothing that is its own doing.
func (c Cause) OnlyWaits() bool {
	return c == ReviewAsked || c == AwaitsDeps || c == DirtyTarget || c == TargetRed
}

// Package agents is how the rest of the program starts a worker, and reaches one that is running.
//
// Each attempt at a task is a detached supervisor process. It is told all that it needs in an
// Order, writes down where it stands as its State, and outlives the engine. A supervisor that
// is started again on the same attempt finishes it without starting the worker a second time.
package agents

import (
	"cmp"
	"errors"
	"os"
	"strconv"
	"syscall"

	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/internal/layout"
	"fanout/internal/proc"
	"fanout/internal/settings"
	"fanout/refs"
)

// The hidden commands by which our own processes start each other.
const (
	SuperviseCommand = "__supervise"
	WakeCommand      = "__wake"
	ToolsCommand     = "__tools"
)

// Attempt names one attempt at a task.
type Attempt struct {
	// Home is the repository that holds the run.
	Home   layout.Home `json:"home"`
	Key    refs.Key    `json:"key"`
	Number int         `json:"number"`
	// Origin is where the attempt began, if the repository has since been moved.
	Origin layout.Home `json:"origin,omitzero"`
}

// Latest is a task's newest attempt.
func Latest(home layout.Home, task *refs.Task) Attempt {
	return Attempt{Home: home, Key: task.Key(), Number: task.Attempts}
}

// Order is all that a supervisor is told.
type Order struct {
	Attempt
	// Gem is the repository that the task works in.
	Gem      layout.Home       `json:"gem"`
	Format   git.Format        `json:"format"`
	Task     refs.Task         `json:"task"`
	Settings settings.Settings `json:"settings"`
	// Dir is where a task with no worktree works, if not in the checkout, and Env is added to its environment.
	Dir string   `json:"dir,omitempty"`
	Env []string `json:"env,omitempty"`
	// Scope, if set, is all that the brief says of what to change. Slice is the worker's part of a larger objective.
	Scope []string `json:"scope,omitempty"`
	Slice string   `json:"slice,omitempty"`
	// WantsVerdict asks the worker to report PASS or ISSUES.
	WantsVerdict bool `json:"wants_verdict,omitempty"`
	// Review is set for a reviewer, whose Task is then its own.
	Review *Review `json:"review,omitempty"`
	Wishes Wishes  `json:"wishes,omitzero"`
	// Handoffs are the reports of the tasks that it is after.
	Handoffs []Handoff `json:"handoffs,omitempty"`
	// Others and CommitStyle are for its brief.
	Others      Others      `json:"others,omitzero"`
	CommitStyle CommitStyle `json:"commit_style,omitzero"`
	// QuestOffset is where the quest log stood as the attempt began. No report before it counts.
	QuestOffset int64 `json:"quest_offset"`
}

// Handoff is what a dependency's worker passed on.
type Handoff struct {
	ID    string     `json:"id"`
	Claim refs.Claim `json:"claim"`
}

// Wishes are what the engine wants of an attempt as it runs. They are part of its order.
type Wishes struct {
	Stop bool `json:"stop,omitempty"`
	// Stays has the worker wait for messages when it has nothing to do.
	Stays bool `json:"stays,omitempty"`
	// OverBudget holds the worker between turns.
	OverBudget bool `json:"over_budget,omitempty"`
	// Allowance, if set, is the cost of the task at which the budget is spent. It lets a supervisor act before the engine has heard.
	Allowance float64 `json:"allowance,omitempty"`
	// Allow is the run's allow list, to which a person may have added since the attempt began.
	Allow []string `json:"allow,omitempty"`
	// Inbox holds messages for the worker. Delivered counts those before them, as State.Delivered does.
	Inbox     []string `json:"inbox,omitempty"`
	Delivered int      `json:"delivered,omitempty"`
}

// InboxFile names the file in a task's folder that keeps unread messages for its next attempt.
const InboxFile = "inbox"

// File is a path in the task's folder.
func (a Attempt) File(name string) string { return a.Home.Task(a.Key.Run, a.Key.ID, name) }

// Socket is where the supervisor listens.
func (a Attempt) Socket() string { return a.Home.Runtime(layout.Digest(a.Key.String()) + ".sock") }

// FirstHome is the home that the worker was told of. Its mark and its runtime folder outlast a move.
func (a Attempt) FirstHome() layout.Home { return cmp.Or(a.Origin, a.Home) }

// Scratch holds the files that the worker is handed. Its path is safe even where a command pastes it into a script.
func (a Attempt) Scratch() string { return a.FirstHome().Runtime(layout.Digest(a.Key.String())) }

// AlwaysAllowed is a path in the folder of calls that a person has allowed for the whole run.
func (a Attempt) AlwaysAllowed(name string) string { return a.Home.Run(a.Key.Run, "always", name) }

// Owner marks the worker's processes.
func (a Attempt) Owner() proc.Owner {
	return proc.Owner("task-" + layout.Digest(a.FirstHome().GitDir+a.Key.String()) + "-" + strconv.Itoa(a.Number))
}

// Write files the order, ready for Spawn.
func (o Order) Write() error {
	// An earlier attempt's state, were it damaged, would be taken for this one's.
	_ = os.Remove(o.File("state.json"))
	return disk.WriteJSON(o.File("order.json"), o)
}

// Order returns the attempt's order, with its paths as they now are, and false if none has been written.
func (a Attempt) Order() (Order, bool) {
	order, err := disk.ReadJSON[Order](a.File("order.json"))
	if err != nil || order.Number != a.Number {
		return order, false
	}
	return order.at(a.Home), true
}

// Spawn starts the supervisor, unless it is running. It returns a function that waits until there is none.
func (a Attempt) Spawn(env []string) (wait func(), err error) {
	// The supervisor is born holding the lock, so there is no moment at which it runs unseen.
	lock, err := disk.TryLock(a.File("lock"))
	if err != nil {
		return a.Await, nil // it is running
	}
	defer lock.Close()
	cmd, err := proc.Daemon(a.Home.GitDir, env, []*os.File{lock}, SuperviseCommand, a.File("order.json"))
	if err != nil {
		return nil, err
	}
	return func() { _ = cmd.Wait() }, proc.Start(cmd)
}

// Await waits until the attempt has no supervisor.
func (a Attempt) Await() {
	if lock, err := disk.Lock(a.File("lock")); err == nil {
		_ = lock.Close()
	}
}

// State returns where the attempt stands. It is the zero State until the supervisor has begun.
func (a Attempt) State() State {
	state, err := disk.ReadJSON[State](a.File("state.json"))
	switch {
	case errors.Is(err, disk.ErrDamaged):
		// A power cut has emptied it. Its worker may have run, and must not be started again unasked.
		return State{Number: a.Number, Phase: Working}
	case state.Number == a.Number:
		return state
	}
	return State{}
}

// Wished returns the engine's newest wishes.
func (a Attempt) Wished() Wishes {
	order, _ := a.Order()
	return order.Wishes
}

// Wish changes the wishes, and wakes the supervisor. Only one process may do so.
func (a Attempt) Wish(wishes Wishes) error {
	defer a.Wake()
	order, ok := a.Order()
	if !ok {
		return errors.New("the attempt has no order")
	}
	order.Wishes = wishes
	return disk.WriteJSON(a.File("order.json"), order)
}

// WakeSignal has a supervisor look at the quest log and its order.
const WakeSignal = syscall.SIGUSR1

// Wake sends WakeSignal. A supervisor that has not yet begun looks of its own accord.
func (a Attempt) Wake() { a.State().Process.Signal(WakeSignal) }

// Phase is how far an attempt has got.
type Phase string

// The phases. Handed stands in for Working when the worker is a person, and needs no supervisor.
const (
	Opening Phase = "opening"
	Working Phase = "working"
	Handed  Phase = "handed"
	Closing Phase = "closing"
	Ended   Phase = "ended"
)

// State is where an attempt stands. It stays under the git directory, so it may hold output.
type State struct {
	Number  int     `json:"number"`
	Process proc.ID `json:"process"`
	Phase   Phase   `json:"phase"`
	// From is the branch as the worker found it.
	From git.OID `json:"from,omitempty"`
	// Read is how far the supervisor has read the quest log.
	Read int64 `json:"read"`
	// Void is where the quest log stood when the worker was last told something new, and Unheard says that it is about to be.
	Void    int64 `json:"void,omitempty"`
	Unheard bool  `json:"unheard,omitempty"`
	// Relayed is how far it has read the lines of a confined worker, which go to the quest log through it.
	Relayed int64 `json:"relayed,omitempty"`
	// Session, SessionUSD and Usage carry on from the task's.
	Session    string     `json:"session,omitempty"`
	SessionUSD float64    `json:"session_usd,omitempty"`
	Usage      refs.Usage `json:"usage,omitzero"`
	// Sent says that the order may have reached its host, and Begun that it has. Notice describes the link.
	Sent    bool    `json:"sent,omitempty"`
	SentTip git.OID `json:"sent_tip,omitempty"`
	Begun   bool    `json:"begun,omitempty"`
	Notice  string  `json:"notice,omitempty"`
	// Delivered counts the messages of the engine's that the worker has been given.
	Delivered int `json:"delivered,omitempty"`
	// Idle says that a worker which stays is between turns.
	Idle bool `json:"idle,omitempty"`
	// Needs are what the worker waits for, most pressing first.
	Needs []Need `json:"needs,omitempty"`
	// Outcome is set from Closing on, and final at Ended.
	Outcome Outcome `json:"outcome,omitzero"`
}

// Need is something that a worker needs from a person.
type Need struct {
	Cause refs.Cause `json:"kind"`
	// ID names an approval.
	ID   string `json:"id,omitempty"`
	Text string `json:"text"`
	// Why is the policy's reason for holding a call.
	Why    string `json:"why,omitempty"`
	Screen string `json:"screen,omitempty"`
	// Signature is shared by the calls that are the same as a held one. It is empty if the agent has told too little of it.
	Signature string `json:"signature,omitempty"`
	// Prefix is the entry of allow that would let it through, with the commands that start as it does.
	Prefix string `json:"prefix,omitempty"`
}

// Verified is the outcome of work that is done and checked.
const Verified = refs.Queued

// Outcome is how an attempt ended.
type Outcome struct {
	// Status is Verified, or the one that the task is stuck in.
	Status refs.Status `json:"status"`
	Cause  refs.Cause  `json:"cause,omitempty"`
	Detail string      `json:"detail,omitempty"`
	// NextAttempt is how to take a stopped attempt up again.
	NextAttempt refs.Intent `json:"next,omitzero"`

	Claim *refs.Claim `json:"claim,omitempty"`
	// FinalMessage is what the worker said last, and Told what people have sent it.
	FinalMessage string   `json:"final_message,omitempty"`
	Told         []string `json:"told,omitempty"`

	Tip     git.OID      `json:"tip,omitempty"`
	Changed refs.Changed `json:"changed,omitempty"`
	Checks  []refs.Check `json:"checks,omitempty"`
	Score   *float64     `json:"score,omitempty"`
	// Outside lists the changed files that are outside the task's scope.
	Outside []string `json:"outside,omitempty"`
	// Restored are the files that were taken back from where an earlier attempt had set them aside.
	Restored []string `json:"restored,omitempty"`
	Aside    []string `json:"aside,omitempty"`
	Rescued  []string `json:"rescued,omitempty"`
	// Notes say what went wrong without holding the task up.
	Notes []string `json:"notes,omitempty"`
}

// Become sets the status, with the reason.
func (o *Outcome) Become(status refs.Status, cause refs.Cause, detail string) {
	o.Status, o.Cause, o.Detail = status, cause, detail
}

// MaxSupervisors is how many supervisors in a row may die on one attempt before it is given up.
const MaxSupervisors = 8

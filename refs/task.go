package refs

import (
	"cmp"
	"slices"
	"time"

	"fanout/internal/git"
	"fanout/internal/settings"
)

// Key names a task for all time.
type Key struct {
	Run string `json:"run"`
	ID  string `json:"id"`
}

func (k Key) String() string { return k.Run + "/" + k.ID }

// Task is a task's record. It travels, so it holds no command output and no environment value.
type Task struct {
	Version int    `json:"version"`
	Run     string `json:"run"`
	// Order is the task's place in its plan.
	Order int `json:"order"`
	Spec
	// Earlier gives the run of each task in After that is not in this one.
	Earlier map[string]string `json:"earlier,omitempty"`
	// Folder is where in the checkout the user stood, if not at its top.
	Folder string `json:"folder,omitempty"`
	// Joined is the id of the request that added it to a run which had begun.
	Joined string `json:"joined,omitempty"`

	// Follows is the landed task of which it is a follow-up.
	Follows *Follows `json:"follows,omitempty"`

	// Arm, Step and Seat are its part in a swarm, a pipeline or a court.
	Arm  *Arm  `json:"arm,omitempty"`
	Step *Step `json:"step,omitempty"`
	Seat *Seat `json:"seat,omitempty"`
	// Crowned says that only the person may reach it, and Raised that the hand has been told what it now needs.
	Crowned   bool `json:"crowned,omitempty"`
	Escalated bool `json:"raised,omitempty"`
	// Spawned counts the tasks that its worker has started, at any remove, and SpawnedUSD is their cost.
	Spawned    int     `json:"spawned,omitempty"`
	SpawnedUSD float64 `json:"spawned_usd,omitempty"`

	Status Status `json:"status"`
	Cause  Cause  `json:"cause,omitempty"`
	Detail string `json:"detail,omitempty"`

	// Asked is what is to be done with the task once no job has it. Request is the id of the last request that changed it.
	Asked   Asked  `json:"asked,omitzero"`
	Request string `json:"request,omitempty"`
	// Starting says that its next attempt is being prepared, which a new engine would begin again.
	Starting bool `json:"-"`
	// Attempts counts the supervisors started, and AttemptOpen says that the last has yet to give its outcome.
	Attempts    int  `json:"attempts,omitempty"`
	AttemptOpen bool `json:"live,omitempty"`
	// NextAttempt says what the open attempt, or else the coming one, is for.
	NextAttempt Intent `json:"next,omitzero"`
	Reworks     int    `json:"reworks,omitempty"`
	// AssignedHost is the host that it runs on, if not this machine.
	AssignedHost string `json:"placed,omitempty"`
	// Session names the worker's conversation, and SessionUSD is its share of Usage.
	Session    string  `json:"session,omitempty"`
	SessionUSD float64 `json:"session_usd,omitempty"`

	Branch string `json:"branch,omitempty"`
	// Base is the commit that the task's own change starts from. Git cannot work it out after a squash.
	Base git.OID `json:"base,omitempty"`
	// Tip is the branch as we last saw it, and Checked as the checks last saw it.
	Tip     git.OID `json:"tip,omitempty"`
	Checked git.OID `json:"checked,omitempty"`
	// Outside lists the files of that commit which are outside the task's scope.
	Outside []string `json:"outside,omitempty"`
	// Unclosed says that its worktree was last seen still in use, and Provisioned that it held files which must not land.
	Unclosed    bool `json:"-"`
	Provisioned bool `json:"-"`
	// SeenTarget is the target as it stood when the task was last compared with it.
	SeenTarget git.OID `json:"seen_target,omitempty"`
	// ApprovedByUser says that a person has let the task land, whatever would have held it for review.
	ApprovedByUser bool `json:"released,omitempty"`

	// Opinion is its reviewer's last, and Reviewed the commit on which that still stands.
	Opinion  *Opinion `json:"reviewer_verdict,omitempty"`
	Reviewed git.OID  `json:"reviewed,omitempty"`
	// ReturnedByUser and ReturnedByReviewer are the commits that each last sent back to the worker from a review.
	ReturnedByUser     git.OID `json:"returned_by_user,omitempty"`
	ReturnedByReviewer git.OID `json:"returned_by_reviewer,omitempty"`

	// Claim and FinalMessage are the worker's word.
	Claim        *Claim `json:"claim,omitempty"`
	FinalMessage string `json:"final_message,omitempty"`

	// All that follows is what we saw ourselves.
	Results []Check  `json:"check_results,omitempty"`
	Changed Changed  `json:"changed,omitzero"`
	Aside   []string `json:"set_aside,omitempty"`
	Rescued []string `json:"rescued,omitempty"`
	// Notes say what went wrong in its last attempt, or its landing, without holding it up.
	Notes []string `json:"notes,omitempty"`
	Merge *Merge   `json:"merge,omitempty"`
	Usage Usage    `json:"usage,omitzero"`

	Started time.Time `json:"started,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
}

// Follows is what a follow-up knows of the task before it, which has the same id.
type Follows struct {
	Run     string `json:"run"`
	Prompt  string `json:"prompt"`
	Summary string `json:"summary,omitempty"`
}

// Asked is a request that waits for a task's job to end.
type Asked struct {
	Verb Verb `json:"verb"`
	// Text is a message for the worker, or the reason for a drop.
	Text string `json:"text,omitempty"`
}

// Verb is what can be Asked.
type Verb string

// The verbs.
const (
	// Stop stops a task. Pause does too, but leaves one that waits for its dependencies pending.
	Stop  Verb = "stop"
	Pause Verb = "pause"
	// Relaunch gives the worker a new process.
	Relaunch Verb = "relaunch"
	// Tell hands the task back to its worker with a message, however far its work has got.
	Tell Verb = "tell"
	// Drop and Restart put its work under refs, and then give it up or start it from the target.
	Drop    Verb = "drop"
	Restart Verb = "restart"
)

// Retires reports whether the verb puts the task's work under refs.
func (v Verb) Retires() bool { return v == Drop || v == Restart }

// Intent is what an attempt is for. The zero Intent is the task's brief, and no more.
type Intent struct {
	Action Action `json:"step,omitempty"`
	// Message is what a person has to add, and Mend the trouble that is handed back to the worker.
	Message string `json:"message,omitempty"`
	Fix     Cause  `json:"mend,omitempty"`
	// FollowUp says that the conversation is that of an earlier task, and has yet to hear of this one.
	FollowUp bool `json:"follow_up,omitempty"`
}

// Action is where in a task's life an attempt begins.
type Action string

// The steps.
const (
	// Work starts the worker.
	Work Action = ""
	// Verify commits and checks the work as it stands.
	Verify Action = "verify"
	// Accept commits the work as it stands, and leaves it to the gate.
	Accept Action = "accept"
	// Judge starts the reviewer.
	Judge Action = "review"
	// Land needs no attempt: the task was stopped in the merge queue.
	Land Action = "land"
)

// Claim is a worker's report.
type Claim struct {
	Blocked bool `json:"blocked,omitempty"`

	Summary string `json:"summary,omitempty"`
	Files   string `json:"files,omitempty"`
	Checks  string `json:"checks,omitempty"`
	Handoff string `json:"handoff,omitempty"`

	// Verdict and Evidence are asked of a swarm's workers.
	Verdict  Verdict  `json:"verdict,omitempty"`
	Evidence []string `json:"evidence,omitempty"`

	Reason string `json:"reason,omitempty"`
	Needs  string `json:"needs,omitempty"`
}

// Changed says what a task's branch changes. A long list of files is cut short.
type Changed struct {
	Count int      `json:"count"`
	Files []string `json:"files"`
}

// maxListed is the length of any list of files in a record.
const maxListed = 50

// Few is the part of a list of files that a record holds.
func Few[T any](files []T) []T { return files[:min(len(files), maxListed)] }

// Changes makes the Changed of a list of files.
func Changes(files []string) Changed { return Changed{len(files), Few(files)} }

// Check is the result of one of a task's checks.
type Check struct {
	Command string `json:"command"`
	Passed  bool   `json:"passed"`
}

// MergeResult is what the merge queue made of a task.
type MergeResult string

// The five results.
const (
	Success        MergeResult = "success"
	NothingToMerge MergeResult = "nothingToMerge"
	Conflicts      MergeResult = "conflicts"
	Dirty          MergeResult = "dirty"
	Failure        MergeResult = "failed"
)

// Merge is a task's last visit to the merge queue.
type Merge struct {
	Result MergeResult `json:"result"`
	// Commits counts the task's own commits, and Commit is the one that it landed as.
	Commits int     `json:"commits"`
	Commit  git.OID `json:"commit"`
	// Rewritten holds its work since the target was rebased or squashed.
	Rewritten git.OID `json:"rewritten,omitempty"`
	// Files are those that conflict, or that are in the way.
	Files []string `json:"files"`
	// Gated says that the gate passed on a tree that held the task.
	Gated bool `json:"gated,omitempty"`
	// Elsewhere says that someone else merged the branch, and Commit is the target as we found it.
	Elsewhere bool `json:"elsewhere,omitempty"`
}

// Holder is the commit of the target's that holds the work.
func (m *Merge) Holder() git.OID { return cmp.Or(m.Rewritten, m.Commit) }

// Usage is what an agent reports having spent.
type Usage struct {
	InputTokens  int64   `json:"input_tokens,omitempty"`
	OutputTokens int64   `json:"output_tokens,omitempty"`
	USD          float64 `json:"cost_usd,omitempty"`
}

// Plus is the sum of two usages.
func (u Usage) Plus(more Usage) Usage {
	return Usage{u.InputTokens + more.InputTokens, u.OutputTokens + more.OutputTokens, u.USD + more.USD}
}

// Key is the task's key.
func (t *Task) Key() Key { return Key{t.Run, t.ID} }

// Deps lists the tasks that this one is after.
func (t *Task) Deps() []Key {
	keys := make([]Key, len(t.After))
	for i, id := range t.After {
		keys[i] = Key{t.Run, id}
		if run, ok := t.Earlier[id]; ok {
			keys[i].Run = run
		}
	}
	return keys
}

// Clone is a copy that later changes to the task leave alone. Lists and results are only ever replaced, and so are shared.
func (t *Task) Clone() *Task {
	clone := *t
	clone.Arm, clone.Step, clone.Seat = copyOf(t.Arm), copyOf(t.Step), copyOf(t.Seat)
	return &clone
}

func copyOf[T any](value *T) *T {
	if value == nil {
		return nil
	}
	return new(*value)
}

// Summary is what the worker said that it did.
func (t *Task) Summary() string {
	if t.Claim == nil {
		return ""
	}
	return t.Claim.Summary
}

// Objective is the task's prompt, or its command.
func (s Spec) Objective() string { return s.Prompt + s.Command }

// ByPerson reports whether a person is the task's worker.
func (s Spec) ByPerson() bool { return s.Agent == settings.Manual }

// Travels reports whether the task can run on another host.
func (s Spec) Travels() bool { return !s.ByPerson() && !s.InPlace() }

// MayTravel reports whether another host may be the one to run it, in a run that is spread over hosts.
func (s Spec) MayTravel(hosts []string) bool {
	if s.Host != "" {
		hosts = []string{s.Host}
	}
	return s.Travels() && slices.ContainsFunc(hosts, func(host string) bool { return host != settings.Local })
}

// InPlace reports whether the task works in the checkout itself, with no branch.
func (s Spec) InPlace() bool { return s.Isolation == settings.Shared }

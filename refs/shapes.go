package refs

import (
	"fmt"
	"strings"
)

// Aggregation is how a swarm's results are put together.
type Aggregation string

// The aggregations.
const (
	Coverage  Aggregation = "coverage"
	FirstPass Aggregation = "first-pass"
	RankAll   Aggregation = "rank-all"
	BestOf    Aggregation = "best-of"
)

// Swarm is the rule of a run whose tasks cover or race for one objective. It is fixed before any of them starts.
type Swarm struct {
	Objective     string      `json:"objective"`
	DonePredicate string      `json:"done_predicate"`
	Aggregation   Aggregation `json:"aggregation"`
	Write         bool        `json:"write,omitempty"`
	// Arms are ordered by what the command Score prints, or by a judge's reading of Criteria.
	Score    string `json:"score,omitempty"`
	Criteria string `json:"criteria,omitempty"`
	// Judge is the spec that each race's judge is made from.
	Judge *Spec `json:"judge,omitempty"`
}

// Verdict is what a swarm's worker found.
type Verdict string

// The verdicts. A worker claims one of the first two.
const (
	Pass   Verdict = "PASS"
	Issues Verdict = "ISSUES"
	// NoVerdict is a dropout's, and Outrun that of an arm which was stopped because another had won.
	NoVerdict Verdict = "BLOCKED"
	Outrun    Verdict = "STOPPED"
	// Awaited is shown for a worker that has yet to report.
	Awaited Verdict = "PENDING"
)

// ParseVerdict reads a worker's verdict, in any letter case. None is no error.
func ParseVerdict(word string) (Verdict, error) {
	verdict := Verdict(strings.ToUpper(strings.TrimSpace(word)))
	if verdict != "" && verdict != Pass && verdict != Issues {
		return "", fmt.Errorf("the verdict %q is neither PASS nor ISSUES", word)
	}
	return verdict, nil
}

// Arm is a task's part in a swarm.
type Arm struct {
	// Race is shared by the workers that compete with each other, and by their judge.
	Race  string `json:"race"`
	Slice string `json:"slice,omitempty"`
	// Name is the worker's id as it was written, where that cannot be a task's.
	Name  string `json:"name,omitempty"`
	Judge bool   `json:"judge,omitempty"`
	// Verdict is ours, once the worker is in, and Why explains one that is not the worker's own.
	Verdict Verdict  `json:"verdict,omitempty"`
	Why     string   `json:"why,omitempty"`
	Score   *float64 `json:"score,omitempty"`
	// Decided says that its race is over. Rank counts from 1 where there is an order.
	Decided bool `json:"decided,omitempty"`
	Rank    int  `json:"rank,omitempty"`
	Won     bool `json:"won,omitempty"`
}

// Pipeline is the rule of a run whose tasks are steps over the chunks of an input.
type Pipeline struct {
	// Dir is where its commands run and its relative paths start.
	Dir    string  `json:"dir"`
	Stages []Stage `json:"stages"`
	Chunks int     `json:"chunks"`
	// Worker is the spec that a step with a prompt is made from.
	Worker Spec `json:"worker"`
	// Driven says that the engine makes each step as it comes due. Otherwise an outside agent asks for them.
	Driven bool `json:"driven,omitempty"`
	// Reuse names an earlier run whose results stand wherever a step's input and definition are the same.
	Reuse string `json:"reuse,omitempty"`
	// Force allows a destination that is not an earlier result of ours to be overwritten.
	Force bool `json:"force,omitempty"`
}

// StageType is what a stage does with its items.
type StageType string

// The types of stage. Deliver is ours, and follows all the terminals.
const (
	Map      StageType = "map"
	Reduce   StageType = "reduce"
	Filter   StageType = "gate"
	Terminal StageType = "terminal"
	Deliver  StageType = "finalize"
)

// Stage is one stage of a pipeline. With no From, it reads the chunks.
type Stage struct {
	ID          string    `json:"id"`
	Type        StageType `json:"type"`
	From        []string  `json:"from,omitempty"`
	Prompt      string    `json:"prompt,omitempty"`
	Command     string    `json:"command,omitempty"`
	Keep        Keep      `json:"keep,omitzero"`
	Strategy    string    `json:"strategy,omitempty"`
	Destination string    `json:"destination,omitempty"`
}

// Keep is a gate's test, unless its stage has a command for that.
type Keep struct {
	Contains string `json:"contains,omitempty"`
	Matches  string `json:"matches,omitempty"`
	// Field is a dotted path into JSON, whose value must be Equals.
	Field  string `json:"field,omitempty"`
	Equals string `json:"equals,omitempty"`
}

// Step is a task's part in a pipeline: one stage's work on one item.
type Step struct {
	Stage string `json:"stage"`
	Item  string `json:"item"`
	// Input is the hash of all that decides its result, and Output the hash of that result.
	Input  string `json:"input,omitempty"`
	Output string `json:"output,omitempty"`
	// Skipped says that a gate did not keep the item, and Reused that the result is an earlier run's.
	Skipped bool `json:"skipped,omitempty"`
	Reused  bool `json:"reused,omitempty"`
	// Deferred keeps the last step, which is made first so that the run is open, from starting.
	Deferred bool `json:"held,omitempty"`
}

// Role is a seat's place.
type Role string

// The roles. A Host is a seat that was summoned to be the crown, whether or not it still is.
const (
	Crown   Role = "crown"
	Hand    Role = "hand"
	Officer Role = "officer"
	Peer    Role = "peer"
)

// Seat makes a task a worker that stays. It has no end: once its work has landed, it waits for more.
type Seat struct {
	Role   Role   `json:"role"`
	Hero   string `json:"hero"`
	Goal   string `json:"goal"`
	Charge string `json:"charge,omitempty"`
	// Here says, of the hand, that the crown is the user's own agent.
	Here bool `json:"here,omitempty"`
	// Heard is how far the quest log has been searched for lines that are meant for it.
	Heard int64 `json:"heard,omitempty"`
	// Inbox holds the messages that we have yet to hand it, and Delivered counts those that we have.
	Inbox     []string `json:"inbox,omitempty"`
	Delivered int      `json:"delivered,omitempty"`
}

// Lineage places a run that a worker started.
type Lineage struct {
	// Parent is that worker, and Root the first of its line, whose run's budget they all share.
	Parent Key `json:"parent"`
	Root   Key `json:"root"`
	Depth  int `json:"depth"`
}

package swarm

import (
	"cmp"
	"slices"

	"fanout/refs"
)

// Status is how much of its objective a swarm has covered.
type Status string

// The statuses.
const (
	Complete Status = "complete"
	Partial  Status = "partial"
	Blocked  Status = "blocked"
)

// Result is what came of a swarm.
type Result struct {
	SchemaVersion int              `json:"schemaVersion"`
	Run           string           `json:"run"`
	Status        Status           `json:"status"`
	Objective     string           `json:"objective"`
	Aggregation   refs.Aggregation `json:"aggregation"`
	// Rule is the score command or the criteria that ordered the arms.
	Rule    string   `json:"rule,omitempty"`
	Workers []Report `json:"workers"`
	// Gaps are the workers whose result is needed and lacking. Dropouts are all that gave none, also where a rival made up for it.
	Gaps     []string `json:"gaps"`
	Dropouts []string `json:"dropouts"`
	// Winner is that of the first race, and Winners those of all.
	Winner  *string  `json:"winner"`
	Winners []string `json:"winners"`
	// Ranking is the ordered arms, best first, race by race.
	Ranking []string `json:"ranking,omitempty"`
	// Reasons are the judges'.
	Reasons []string `json:"reasons,omitempty"`
	// Decided says that every race is over.
	Decided bool `json:"decided"`
}

// Report is one worker's part of a result.
type Report struct {
	ID       string       `json:"id"`
	Status   refs.Verdict `json:"status"`
	Summary  string       `json:"summary"`
	Evidence []string     `json:"evidence"`
	// Note is ours: why it has no verdict of its own, or what became of its work.
	Note  string   `json:"note,omitempty"`
	Slice string   `json:"slice,omitempty"`
	Agent string   `json:"agent"`
	Model string   `json:"model,omitempty"`
	Score *float64 `json:"score,omitempty"`
	Rank  int      `json:"rank,omitempty"`
	// Rescued holds the work of an arm that did not land.
	Rescued []string `json:"rescued,omitempty"`
}

// Sum says what has come of a swarm so far.
func Sum(run *refs.Run) *Result {
	rule := run.Swarm
	result := &Result{
		SchemaVersion: 1, Run: run.ID, Objective: rule.Objective, Aggregation: rule.Aggregation, Rule: rule.Score + rule.Criteria,
		Gaps: []string{}, Dropouts: []string{}, Winners: []string{}, Decided: true,
	}
	gaps := map[*refs.Task]bool{}
	for _, r := range races(run) {
		result.add(r, rule, gaps)
	}
	for _, task := range run.Tasks {
		if task.Arm.Judge {
			continue
		}
		worker := report(task)
		result.Workers = append(result.Workers, worker)
		if gaps[task] {
			result.Gaps = append(result.Gaps, worker.ID)
		}
		if worker.Status == refs.NoVerdict {
			result.Dropouts = append(result.Dropouts, worker.ID)
		}
	}
	result.Status = Partial
	if result.Decided && len(result.Gaps) == 0 {
		result.Status = Complete
	} else if result.Decided && len(result.Gaps) == len(result.Workers) {
		result.Status = Blocked
	}
	if len(result.Winners) > 0 {
		result.Winner = &result.Winners[0]
	}
	return result
}

func (result *Result) add(r *race, rule *refs.Swarm, gaps map[*refs.Task]bool) {
	decided := r.arms[0].Arm.Decided
	result.Decided = result.Decided && decided
	covered := slices.ContainsFunc(r.arms, covers)
	if r.judge != nil && r.judge.Arm.Verdict == refs.NoVerdict && !slices.ContainsFunc(r.arms, func(task *refs.Task) bool { return task.Arm.Won }) {
		covered, result.Reasons = false, append(result.Reasons, "no ranking: "+r.judge.Arm.Why)
	} else if r.judge != nil && r.judge.Claim != nil {
		result.Reasons = append(append(result.Reasons, r.judge.Summary()), r.judge.Claim.Evidence...)
	}
	for _, task := range slices.SortedStableFunc(slices.Values(r.arms), func(a, b *refs.Task) int { return a.Arm.Rank - b.Arm.Rank }) {
		// A winner counts for nothing until its work has landed, or is held for a review that was asked for.
		unlanded := task.Arm.Won && rule.Aggregation != refs.RankAll && task.Status != refs.Completed && task.Cause != refs.ReviewAsked
		// A ranking needs every arm, so each that gave no result is a gap. One that failed our checks did give a result.
		missing := rule.Score+rule.Criteria != "" && task.Arm.Verdict == refs.NoVerdict && !slices.ContainsFunc(task.Results, func(check refs.Check) bool { return !check.Passed })
		gaps[task] = !covered || unlanded || missing || task.Arm.Verdict == ""
		if task.Arm.Rank > 0 {
			result.Ranking = append(result.Ranking, name(task))
		}
		if task.Arm.Won && (len(r.arms) > 1 || rule.Aggregation != refs.Coverage) {
			result.Winners = append(result.Winners, name(task))
		}
	}
}

func name(task *refs.Task) string { return cmp.Or(task.Arm.Name, task.ID) }

func report(task *refs.Task) Report {
	claim := cmp.Or(task.Claim, &refs.Claim{})
	worker := Report{
		ID: name(task), Status: cmp.Or(task.Arm.Verdict, refs.Awaited), Summary: cmp.Or(claim.Summary, claim.Reason, task.Arm.Why),
		Evidence: append([]string{}, claim.Evidence...), Note: task.Arm.Why, Slice: task.Arm.Slice, Agent: task.Agent, Model: task.Model,
		Score: task.Arm.Score, Rank: task.Arm.Rank, Rescued: task.Rescued,
	}
	if task.Arm.Verdict == refs.Outrun && task.Status == refs.Completed {
		worker.Status = cmp.Or(claimed(task), refs.NoVerdict)
	}
	if task.Arm.Verdict == "" {
		worker.Note = "still " + string(task.Status)
	} else if task.Arm.Won && !task.ReadOnly && task.Status != refs.Dropped {
		worker.Note = task.Detail
	}
	return worker
}

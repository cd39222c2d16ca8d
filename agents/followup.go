package agents

import (
	"fmt"
	"strings"

	"fanout/refs"
)

// Nudge is what a worker is told, once, when it falls silent or ends its turn with no report.
const Nudge = "Status? If the task is finished, report it as done now. If you cannot go on, report that you are blocked, or ask your question. Otherwise carry on."

// CarryOn is what a worker is told after a pause that was none of its doing.
const CarryOn = "You were interrupted. Your files are as you left them. Carry on with the task, and report when you finish."

// Voided is what a worker is told when a message has made its report count for nothing.
const Voided = "Your report no longer counts, since a message or a call came after it. See to that, and then report again: " +
	"done only if your work should still land, and blocked if it should not."

// Followup is what a worker is told as it takes a task up again, or "" on a first attempt.
// The evidence is the output of what failed, and conflicts are the files that await it.
func (o Order) Followup(evidence string, conflicts []string) string {
	next := o.Task.NextAttempt
	var parts []string
	switch {
	case o.Review != nil:
		return ""
	case len(conflicts) > 0:
		parts = append(parts, fmt.Sprintf("Your work conflicts with %s, which is now being merged into your worktree. "+
			"Resolve the conflict in these files, keeping what both sides meant and leaving no marker: %s. "+
			"Where a file has no markers, such as a binary or deleted one, decide with git add or git rm. The merge is committed for you.",
			o.Settings.Target, strings.Join(conflicts, ", ")))
	case next.Fix == refs.GateFailed:
		parts = append(parts, fmt.Sprintf("Merged with %s, as your worktree now is, your work failed the gate `%s`. Fix that.", o.Settings.Target, o.Settings.Gate))
	case next.Fix == refs.CheckFailed:
		parts = append(parts, "Your work failed a check. Fix that.")
	case next.Fix == refs.Rejected && o.Task.Opinion != nil:
		parts = append(parts, strings.TrimSpace("A reviewer has read your work, and did not pass it: "+o.Task.Opinion.Summary+"\n\n"+list(o.Task.Opinion.Findings)),
			"Mend what it found. Where you are sure that it is wrong, say why in your report.")
	case next.Fix == refs.Conflicted:
		parts = append(parts, fmt.Sprintf("Your work did not merge cleanly with %s. See that no conflict marker is left in it.", o.Settings.Target))
	case o.Task.Resident():
		return next.Message
	case next.Fix != "":
		parts = append(parts, "Your last attempt did not finish the task. Its work is in your worktree.")
	case o.Number > 1 && o.Task.Tip != "" && next.Message == "":
		return CarryOn
	}
	if evidence != "" && (next.Fix == refs.Uncommitted || next.Fix == refs.Stranded) {
		parts = append(parts, "Not all of it could be committed:\n\n"+evidence)
	} else if evidence != "" && next.Fix != "" {
		parts = append(parts, "The output ended:\n\n"+evidence)
	}
	if next.Message != "" {
		parts = append(parts, next.Message)
	}
	if len(parts) > 0 && next.Fix == "" && o.Task.Claim != nil && !o.Task.Claim.Blocked {
		parts = append(parts, Voided)
	} else if len(parts) > 0 && o.Number > 1 {
		parts = append(parts, "Report again when you finish.")
	}
	return strings.Join(parts, "\n\n")
}

// Earlier ends the brief of a follow-up, for a worker that does not remember the task before it.
func (o Order) Earlier() string {
	before := o.Task.Follows
	if before == nil {
		return ""
	}
	return strings.TrimRight("\n## This follows up on a task that is finished\n\n"+before.Prompt+"\n\n"+before.Summary, "\n") + "\n"
}

// Reopening tells a worker that does remember it of a follow-up.
func (o Order) Reopening() string {
	where := "Your task is finished."
	if o.Task.Branch != "" {
		where = fmt.Sprintf("Your work has landed. You are now on branch %s, at the newest code of %s, so read a file again before you change it.", o.Task.Branch, o.Settings.Target)
	}
	return where + " Here is a follow-up, under the same rules. Report when you finish.\n\n" + o.Task.Prompt
}

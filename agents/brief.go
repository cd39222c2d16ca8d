package agents

import (
	"fmt"
	"slices"
	"strings"

	"fanout/agents/quest"
	"fanout/internal/settings"
	"fanout/refs"
)

const sandboxRule = "You are in a sandbox: you cannot write outside this folder and $TMPDIR, and the user's credentials are hidden. " +
	"Do not work around that. If the task needs more, report that you are blocked, and quote the error."

// Brief is all that a worker needs to know. With tools, it is told to report through our MCP server.
func (o Order) Brief(tools, confined bool) string {
	task := &o.Task
	var b strings.Builder
	section := func(title string, items []string) {
		if len(items) > 0 {
			fmt.Fprintf(&b, "\n## %s\n\n%s\n", title, list(items))
		}
	}
	fmt.Fprintf(&b, "# Task %s\n\n%s\n", task.ID, task.Objective())
	if context := strings.TrimSpace(o.Settings.Context); context != "" {
		fmt.Fprintf(&b, "\n## Context\n\n%s\n", context)
	}
	if task.Resident() {
		b.WriteString(residentRules(task, tools))
		if confined {
			b.WriteString(sandboxRule + "\n")
		}
		section("Landing", o.landing())
		return b.String()
	}
	scope := o.scope(confined)
	if confined {
		scope = append(slices.Clip(scope), sandboxRule)
	}
	section("Scope", scope)
	section("Acceptance", task.Acceptance)
	section("Checks, which are run on your work before it is believed", task.Checks)
	section("Landing", o.landing())
	section("Attached files", task.Attach)
	section("Other tasks of this run, which are not yours to do", o.Others.lines())
	var handoffs []string
	for _, dep := range o.Handoffs {
		handoffs = append(handoffs, dep.String())
	}
	section("Finished before this task, with their code already in place", handoffs)
	if task.Agent != settings.Shell {
		b.WriteString(o.reporting(tools))
	}
	return b.String()
}

func (h Handoff) String() string {
	line := h.ID
	for _, part := range [][2]string{{": ", h.Claim.Summary}, {"\n  Files: ", h.Claim.Files}, {"\n  Handoff: ", h.Claim.Handoff}} {
		if part[1] != "" {
			line += part[0] + part[1]
		}
	}
	return line
}

func (o Order) scope(confined bool) []string {
	task := &o.Task
	scope := []string{"Do this task and no more. Leave unrelated changes alone."}
	switch {
	case o.Scope != nil:
		return o.Scope
	case task.ReadOnly:
		scope = append(scope, "This task is read-only: change no file. Put what you find in your report.")
	case task.InPlace():
		scope = append(scope, "You work in the user's own checkout. Do not commit, stash, reset or switch branch.")
	default:
		forbidden := "Do not push, and never use git stash, which all worktrees share."
		if confined {
			forbidden = "Do not push, and leave nothing in the stash."
		}
		scope = append(scope,
			fmt.Sprintf("You work in a git worktree of your own, the current directory, on branch %s. Stay in it, and on it.", task.Branch),
			"You may commit; whatever you leave uncommitted is committed for you. "+forbidden)
	}
	if task.Folder != "" {
		scope = append(scope, fmt.Sprintf("The user asked for this from the folder %q, so a path in the task may start there. You start at the top of the repository.", task.Folder))
	}
	if o.Slice != "" {
		scope = append(scope, "Your slice of the work: "+o.Slice)
	}
	if len(task.Paths) > 0 && !task.ReadOnly {
		scope = append(scope, "Change only these paths (gitignore syntax): "+strings.Join(task.Paths, ", "))
	}
	return append(scope, "If you start a server, use the ten ports from $FANOUT_PORT up.")
}

// landing says what the task's work must be like to land.
func (o Order) landing() (lines []string) {
	if !o.Task.Commits() {
		return nil
	}
	if gate := o.Settings.Gate; gate != "" {
		lines = append(lines, "Your work lands only if this gate passes on it, merged with "+o.Settings.Target+": "+gate)
	}
	return append(lines, o.CommitStyle.lines()...)
}

// residentRules tells a resident worker how it differs from a worker with one task.
func residentRules(task *refs.Task, tools bool) string {
	done, ask := "run `git fanout done \"SUMMARY\"`", "run `git fanout ask \"QUESTION\"`"
	if tools {
		done, ask = "call the `done` tool of the MCP server `fanout`", "call the `ask` tool of the MCP server `fanout`"
	}
	rules := "\n## Your seat\n\nYou stay. When you have nothing to do, end your turn: the next message wakes you. For a decision that you need, " + ask + ".\n"
	if task.ReadOnly {
		return rules
	}
	return rules + fmt.Sprintf("You work in a git worktree of your own, the current directory, on branch %s. Never push, or use git stash. "+
		"When you have changed files and they are ready to land, %s: they go through the merge queue, and your next message finds you on the newest code.\n", task.Branch, done)
}

func (o Order) reporting(tools bool) string {
	how := "Run one of these commands:\n\n" +
		"- `git fanout done \"SUMMARY\"` when the task is finished\n" +
		"- `git fanout blocked \"REASON\"` if you cannot go on\n" +
		"- `git fanout ask \"QUESTION\"` if you need a decision; then wait, and the answer comes as your next message\n"
	if tools {
		how = "Call a tool of the MCP server `fanout`:\n\n" +
			"- `done` when the task is finished\n" +
			"- `blocked` if you cannot go on\n" +
			"- `ask` if you need a decision; then end your turn, and the answer comes as your next message\n"
	}
	verdict := ""
	if o.WantsVerdict {
		verdict = "verdict: <PASS or ISSUES>\nevidence: <what shows it>\n"
		how += "\nWith `done`, give a verdict and your evidence, a line for each finding (as a command: `--verdict PASS --evidence \"...\"`). " +
			"It is PASS if what is under Acceptance holds, and ISSUES if you found problems. A report with no verdict does not count.\n"
	}
	how = "\n## Reporting\n\nThe task is not done until you report it, as the last thing that you do. " + how
	if tools {
		return how + "\nIf you have no such tools, run `git fanout done \"SUMMARY\"`, or the same with `blocked` or `ask`.\n"
	}
	return fmt.Sprintf(`%s
If that does not work, close your final message with one of these instead, filled in:

%s
task: %[4]s
summary: <one line on the outcome>
files: <the paths that you changed, or none>
checks: <what you ran, and what came of it>
handoff: <what the next task should know, or none>
%[5]s
%[3]s
task: %[4]s
reason: <what stops you>
needs: <the decision or access that would let you go on>
`, how, quest.DoneMarker, quest.BlockedMarker, o.Task.ID, verdict)
}

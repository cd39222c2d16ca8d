package orchestrate

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/internal/text"
	"fanout/merge"
	"fanout/orchestrate/schedule"
	"fanout/refs"
	"fanout/worktree"
)

// reporter adds to the records what the disk says.
type reporter struct {
	*Project
	slots map[string]map[refs.Key]worktree.Record
}

func (p *Project) newReporter() reporter {
	return reporter{p, map[string]map[refs.Key]worktree.Record{}}
}

func (t reporter) tell(task *refs.Task) TaskReport {
	report := Describe(task)
	aside := t.pool(task).Home.Aside(task.Run, task.ID)
	if report.SetAside = setAside(aside, task.Aside); len(report.SetAside) > 0 {
		if size := disk.Size(aside); size > largeAside {
			report.add(fmt.Sprintf("%s of its files are set aside, until: git fanout clean", humanize.Bytes(uint64(size))))
		}
	}
	switch {
	case task.Status.Finished():
	case !t.Owns(task.Run):
		t.tellForeign(task, &report)
	default:
		t.tellPlace(task, &report)
		t.tellWhy(task, &report)
	}
	return report
}

// largeAside is the size from which a task's set-aside files are worth a word in its status.
const largeAside = 20 << 20

// setAside lists the files in a task's folder, and ends a long list with the folder itself. The record may
// lack what a killed process moved there, and only tells us which folders were moved whole.
func setAside(dir string, recorded []string) (paths []string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && (!entry.IsDir() || slices.Contains(recorded, strings.TrimPrefix(path, dir+"/"))) {
			paths = append(paths, path)
			if len(refs.Few(paths)) < len(paths) {
				paths[len(paths)-1] = dir + "/"
				return filepath.SkipAll
			}
			if entry.IsDir() {
				return filepath.SkipDir
			}
		}
		return nil
	})
	return paths
}

// tellPlace finds a task's worktree, and says so if that or its branch was deleted by hand.
func (t reporter) tellPlace(task *refs.Task, report *TaskReport) {
	pool := t.pool(task)
	if t.slots[pool.Home.GitDir] == nil {
		t.slots[pool.Home.GitDir], _ = pool.Owned()
	}
	if slot := t.slots[pool.Home.GitDir][task.Key()]; slot.Stage == worktree.InUse {
		report.Worktree = pool.Path(slot)
		if !disk.Exists(report.Worktree) {
			report.Worktree = ""
			report.add("its worktree is missing: it was deleted")
		}
	} else if task.InPlace() && task.Step == nil && task.Seat == nil {
		report.Worktree = pool.Home.Root
	}
	if task.Branch != "" && (task.Tip != "" && !task.AttemptOpen || report.Worktree != "" && task.AttemptOpen) && task.Status != refs.Queued {
		if tip, err := pool.Repo.Tip(task.Branch); tip == "" && err == nil {
			report.add(strings.TrimSuffix("its branch is missing: it was deleted at "+task.Tip.Short(), " at "))
		}
	}
}

func (t *TaskReport) add(detail string) {
	t.Detail = strings.TrimPrefix(t.Detail+"; "+detail, "; ")
}

// tellWhy says what a task waits for or what went wrong, and which command moves it.
func (t reporter) tellWhy(task *refs.Task, report *TaskReport) {
	report.Next = nextCommand(task, t.target(task))
	switch {
	case task.Deferred() && task.Status == refs.Pending:
		report.add("waits for the pipeline's other steps")
	case task.Status == refs.Pending:
		var waits []string
		for _, key := range schedule.Unmet(t.board, task) {
			if dep := t.board.Task(key); dep != nil && (dep.Status.Stuck() || dep.Status.Finished()) {
				if dep.Status.Finished() {
					report.Next = fmt.Sprintf("git fanout retry %s, or: git fanout drop %s", text.Quote(dep.ID), text.Quote(task.ID))
				}
				key.ID += " (" + string(dep.Status) + ")"
			}
			waits = append(waits, key.ID)
		}
		if len(waits) > 0 {
			report.add("waits for " + strings.Join(waits, ", "))
		}
	case task.Status == refs.Ready && task.Cause != refs.ClusterQueue:
		report.add("waits for a free worker")
	case task.Status == refs.Waiting && task.AttemptOpen:
		if needs := t.NeedsOf(task); len(needs) > 0 {
			need := needs[0]
			report.Output, report.Next = need.Screen, need.Next
			if need.Cause == refs.Approval || need.Cause == refs.Dialog {
				report.Detail += ": " + text.Line(need.Text, 200)
			}
		}
	case task.Cause == refs.Stranded:
		// Its detail has the first of the paths.
		if all, _ := os.ReadFile(t.Home.Evidence(task.Run, task.ID)); strings.Contains(string(all), "\n") {
			report.Output = string(all)
		}
	case task.Status == refs.Failed || task.Status == refs.Blocked:
		output, _ := os.ReadFile(t.Home.Evidence(task.Run, task.ID))
		lines := strings.Split(string(output), "\n")
		report.Output = strings.Join(text.Last(lines, outputLines), "\n")
		if last := lines[len(lines)-1]; last != "" && !strings.HasPrefix(last, "$ ") && !strings.HasPrefix(last, "fanout: gate on") {
			report.addLastOutput(text.Line(last, 160))
		}
	}
}

// outputLines is how much of a failure's output a report holds. git fanout log has the rest.
const outputLines = 20

func nextCommand(task *refs.Task, target string) string {
	id := text.Quote(task.ID)
	switch {
	case task.Cause == refs.WithPerson && task.Step != nil:
		return "git fanout pipeline next " + task.Run
	case task.Cause == refs.WithPerson:
		return fmt.Sprintf(`work in "$(git fanout path %s)", then: git fanout done --task %[1]s`, id)
	case task.Cause == refs.Conflicted:
		return fmt.Sprintf(`git fanout retry %s, or by hand: cd "$(git fanout path %[1]s)" && git merge %s`, id, text.Quote(target))
	case task.Cause == refs.DepsConflict:
		return "land or mend its dependencies, then: git fanout retry " + id
	case task.Cause == refs.DirtyTarget:
		return "commit or move your changes, then: git fanout merge " + id
	case task.Cause == refs.TargetRed && strings.Contains(task.Detail, merge.Lacking):
		return fmt.Sprintf("if the gate needs any of that, commit it, or: git fanout merge %s --copy PATH (or --setup COMMAND); if not, mend %s, then: git fanout merge %[1]s", id, target)
	case task.Cause == refs.TargetRed:
		return fmt.Sprintf("mend %s, then: git fanout merge %s (if the gate passes in your checkout, add --setup COMMAND to give a worktree what it needs)", target, id)
	case task.Cause == refs.Stranded:
		return fmt.Sprintf(`git fanout retry %s, or do that in "$(git fanout path %[1]s)"; git fanout merge %[1]s then lands what it can, and sets the rest aside`, id)
	case task.Cause == refs.MergeFailed:
		return "git fanout merge " + id
	case task.Cause == refs.SaidBlocked:
		return fmt.Sprintf("git fanout retry %s \"WHAT IT NEEDS\"", id)
	case task.Cause == refs.Budget:
		return "git fanout resume --budget DOLLARS"
	case task.Cause == refs.SignIn:
		return "sign in to " + task.Agent + ", then: git fanout resume"
	case task.Cause == refs.RateLimit:
		return "git fanout wait, or to try now: git fanout resume"
	case task.Status == refs.Review:
		return fmt.Sprintf("git fanout diff %s, then: git fanout merge %[1]s", id)
	case task.Status == refs.Stopped:
		return "git fanout resume " + id
	case task.Status.Stuck():
		return "git fanout retry " + id
	}
	return ""
}

// tellForeign says how another clone's task stands here.
func (t reporter) tellForeign(task *refs.Task, report *TaskReport) {
	if task.Tip == "" || !task.Status.Stuck() {
		return
	}
	report.Next = fmt.Sprintf("git fanout diff %s, then: git fanout merge %[1]s", text.Quote(task.ID))
	if head, landed := t.landedHere(task); landed {
		report.Status, report.Cause, report.Detail, report.Next = refs.Completed, "", "merged in this clone", ""
		report.Merge = &refs.Merge{Result: refs.Success, Commit: head, Files: []string{}, Elsewhere: true}
	}
}

// landedHere reports whether another clone's task is in this clone's branch of its target's name.
func (p *Project) landedHere(task *refs.Task) (git.OID, bool) {
	merger := p.merger(task)
	head, _ := p.Repo.Tip(p.target(task))
	since := cmp.Or(task.SeenTarget, task.Base)
	if known, _ := p.Repo.Resolve(string(since)); known == "" {
		since = task.Base
	}
	change, err := merger.Own(task.Tip, task.Base, since)
	if err != nil || head == "" || len(change.Paths) == 0 {
		return "", false
	}
	landed, _ := merger.Landed(change, head, since)
	return head, landed
}

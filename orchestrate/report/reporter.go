package report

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
	"fanout/internal/text"
	"fanout/merge"
	"fanout/orchestrate/jobs"
	"fanout/orchestrate/project"
	"fanout/orchestrate/schedule"
	"fanout/refs"
	"fanout/worktree"
)

// reporter adds to the records what the disk says.
type reporter struct {
	*project.Project
	slots map[string]map[refs.Key]worktree.Record
}

func newReporter(p *project.Project) reporter {
	return reporter{p, map[string]map[refs.Key]worktree.Record{}}
}

func (r reporter) describe(task *refs.Task) TaskReport {
	report := Describe(task)
	aside := r.Pool(task).Home.Aside(task.Run, task.ID)
	if report.SetAside = SetAside(aside, task.Aside); len(report.SetAside) > 0 {
		if size := disk.Size(aside); size > largeAside {
			report.add(fmt.Sprintf("%s of its files are set aside, until: git fanout clean", humanize.Bytes(uint64(size))))
		}
	}
	switch {
	case task.Cause == refs.LeftTarget && r.Owns(task.Run):
		report.Next = "git fanout merge " + text.Quote(task.ID)
	case task.Status.Finished():
	case !r.Owns(task.Run):
		r.describeForeign(task, &report)
	default:
		r.addWorktree(task, &report)
		r.addReason(task, &report)
	}
	return report
}

// largeAside is the size from which a task's set-aside files are worth a word in its status.
const largeAside = 20 << 20

// SetAside lists the files in a task's folder, and ends a long list with the folder itself. The record may
// lack what a killed process moved there, and is used only to know which folders were moved whole.
func SetAside(dir string, recorded []string) (paths []string) {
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

// addWorktree finds a task's worktree, and says so if that or its branch was deleted by hand.
func (r reporter) addWorktree(task *refs.Task, report *TaskReport) {
	pool := r.Pool(task)
	if r.slots[pool.Home.GitDir] == nil {
		r.slots[pool.Home.GitDir], _ = pool.Owned()
	}
	if slot := r.slots[pool.Home.GitDir][task.Key()]; slot.Stage == worktree.InUse {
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

// adviseOnDependency says how to go on without a dependency that will not land by itself.
func (r reporter) adviseOnDependency(task, dep *refs.Task, report *TaskReport) {
	verb := "retry"
	if dep.Cause == refs.LeftTarget {
		verb = "merge"
	}
	if dep.Status == refs.Dropped || dep.Status == refs.Undone {
		report.Next = fmt.Sprintf("git fanout %s %s, or: git fanout drop %s", verb, text.Quote(dep.ID), text.Quote(task.ID))
	}
}

// adviseOnTarget puts first the command that makes a deleted target again, where we last saw it.
func (r reporter) adviseOnTarget(task *refs.Task, report *TaskReport) {
	if !strings.HasSuffix(task.Detail, merge.Deleted) {
		return
	}
	if tip, err := r.Pool(task).Repo.Tip(r.Target(task)); tip == "" && err == nil {
		site := jobs.Site{Gem: r.Board[task.Run].Gems[task.Gem]}
		site.Settings.Target = r.Target(task)
		last := jobs.New(r.Home, r.Repo).LastTip(site)
		if newer, _ := r.Pool(task).Repo.Contains(last, task.SeenTarget); !newer {
			last = cmp.Or(task.SeenTarget, last)
		}
		report.Next = strings.TrimSpace("git branch "+text.Quote(r.Target(task))+" "+last.Short()) + " && " + report.Next
	}
}

// addReason says what a task waits for or what went wrong, and which command moves it.
func (r reporter) addReason(task *refs.Task, report *TaskReport) {
	report.Next = NextCommand(task, r.Target(task))
	if task.Status.Stuck() && !task.InPlace() {
		r.adviseOnTarget(task, report)
	}
	switch {
	case task.Cause == refs.AwaitsDeps:
		for _, key := range task.Deps() {
			if dep := r.Board.Task(key); dep != nil {
				r.adviseOnDependency(task, dep, report)
			}
		}
	case task.Deferred() && task.Status == refs.Pending:
		report.add("waits for the pipeline's other steps")
	case task.Status == refs.Pending:
		var waits []string
		for _, key := range schedule.Unmet(r.Board, task) {
			if dep := r.Board.Task(key); dep != nil && (dep.Status.Stuck() || dep.Status.Finished()) {
				r.adviseOnDependency(task, dep, report)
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
		if report.Needs = needsOf(r.Project, task); len(report.Needs) > 0 {
			need := report.Needs[0]
			report.Output, report.Next = need.Screen, need.Next
			if need.Cause == refs.Approval || need.Cause == refs.Dialog {
				report.Detail += ": " + text.Line(need.Text, 200)
			}
		}
	case task.Cause == refs.Stranded:
		// Its detail has the first of the paths.
		if all, _ := os.ReadFile(r.HomeOf(task.Run).Evidence(task.Run, task.ID)); strings.Contains(string(all), "\n") {
			report.Output = string(all)
		}
	case task.Status == refs.Failed || task.Status == refs.Blocked || task.Cause == refs.Unreviewed:
		output, _ := os.ReadFile(r.HomeOf(task.Run).Evidence(task.Run, task.ID))
		lines := strings.Split(string(output), "\n")
		report.Output = strings.Join(text.Last(lines, outputLines), "\n")
		if last := lines[len(lines)-1]; last != "" && !strings.HasPrefix(last, "$ ") && !strings.HasPrefix(last, "fanout: gate on") {
			report.addLastOutput(text.Line(last, 160))
		}
	}
}

// outputLines is how much of a failure's output a report holds. git fanout log has the rest.
const outputLines = 20

// describeForeign says how another clone's task stands here.
func (r reporter) describeForeign(task *refs.Task, report *TaskReport) {
	if task.Tip == "" || !task.Status.Stuck() {
		return
	}
	report.Next = fmt.Sprintf("git fanout diff %s, then: git fanout merge %[1]s", text.Quote(task.ID))
	if head, landed := r.LandedHere(task); landed {
		report.Status, report.Cause = refs.Completed, ""
		report.Detail, report.Next = "merged in this clone", ""
		report.Merge = &refs.Merge{Result: refs.Success, Commit: head, Files: []string{}, Elsewhere: true}
	}
}

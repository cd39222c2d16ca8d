package upkeep

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/internal/text"
	"fanout/orchestrate/project"
	"fanout/orchestrate/report"
	"fanout/refs"
)

// repair repairs what a power cut left in a repository. Each step can be repeated, so a repair that is cut short does no harm.
type repair struct {
	*project.Project
	salvage  refs.Salvage
	findings []Finding
	// lookedSound and unremoved are what the first look found.
	lookedSound bool
	unremoved   error
}

// lookForDamage removes the objects that are cut short, and returns the repair that is to follow, if any is.
// It touches no ref and no worktree, so other checks can run beside it.
func lookForDamage(p *project.Project) *repair {
	r := &repair{Project: p, salvage: refs.Salvage{Store: p.Store, Lost: map[git.OID]bool{}}}
	removed, err := p.Repo.RemoveDamagedObjects()
	if r.unremoved = err; removed > 0 && err == nil {
		r.repaired("removed %s, empty or cut short", text.Count(removed, "object file"))
	}
	if r.lookedSound = p.Repo.LooksSound(); removed == 0 && r.lookedSound && !anyBlank(r.slotEntries()) && !r.anyCutShort() {
		return nil
	}
	return r
}

// run has a finding for each thing that it repaired, and for each that is left to the user.
func (r *repair) run() []Finding {
	if err := r.all(); err != nil {
		r.findings = append(r.findings, Finding{Level: Fault, Detail: err.Error(), Remedy: "git fsck"})
	}
	return r.findings
}

func (r *repair) repaired(format string, args ...any) {
	r.findings = append(r.findings, Finding{Level: Repaired, Detail: fmt.Sprintf(format, args...)})
}

func (r *repair) all() error {
	if r.unremoved != nil {
		return r.unremoved
	}
	// The records that were just read may be among the damage.
	r.Refresh()
	slots, held := r.holdSlots(r.slotEntries())
	for _, slot := range held {
		defer slot.Close()
	}
	trees := r.workingTrees(slots)
	r.clearLocks(trees)
	// Git reads every worktree's entry, so these come first.
	if err := errors.Join(repairEach(slots, r.repairPointers), r.repairIgnores()); err != nil {
		return err
	}
	// Rebuild objects from the files first, so that fewer refs have to be put back.
	for _, tree := range trees {
		_ = tree.StoreAgain()
	}
	if err := r.repairRefs(); err != nil {
		return err
	}
	err := errors.Join(r.repairAttempts(), repairEach(held, r.freeOrphan), repairEach(slots, r.repairHead), repairEach(slots, r.repairIndex))
	// Skip a tree whose branch the user has yet to put back. Repair the others now, since their tasks may go on.
	trees = slices.DeleteFunc(trees, func(tree *git.Repo) bool {
		head, _ := tree.Head()
		whole, _ := r.Repo.FirstWhole(head)
		return whole == ""
	})
	// The user's remedy needs the reflogs as they are.
	if err = errors.Join(err, repairEach(trees, r.repairFiles)); err != nil || (Diagnosis{r.findings}).Health() != report.Well {
		return err
	}
	if err := r.Repo.PruneReflogs(); err != nil {
		return err
	}
	if !r.Repo.LooksSound() {
		return errors.New("git still misses objects, and for no ref or worktree that can be mended from here")
	}
	if len(r.findings) == 0 && !r.lookedSound {
		r.repaired("cleared away the last traces of lost objects, in reflogs and the index")
	}
	return nil
}

func (r *repair) clearLocks(trees []*git.Repo) {
	r.Repo.ClearDeadLocks()
	count := r.Repo.ClearRefLocks(isOurRef)
	for _, tree := range trees {
		if tree.ClearBlankIndexLock() {
			count++
		}
	}
	if count > 0 {
		r.repaired("removed %s of ours", text.Count(count, "dead lock"))
	}
}

// repairEach goes on past a failure, since the others can be repaired without that one.
func repairEach[T any](all []T, fix func(T) error) (err error) {
	for _, one := range all {
		err = errors.Join(err, fix(one))
	}
	return err
}

// workingTrees lists the main checkout, the one that we were called in, and the slots.
func (r *repair) workingTrees(slots []slotEntry) (trees []*git.Repo) {
	candidates := []*git.Repo{r.OwnPool().Repo, r.Repo}
	for _, slot := range slots {
		candidates = append(candidates, slot.tree)
	}
	seen := map[string]bool{}
	for _, tree := range candidates {
		if !seen[tree.GitDir] && !tree.Bare() && disk.Exists(tree.Dir) && disk.Exists(tree.GitDir) {
			trees = append(trees, tree)
		}
		seen[tree.GitDir] = true
	}
	return trees
}

func isOurRef(ref string) bool {
	return refs.Ours(ref) || strings.HasPrefix(ref, git.Heads+"fanout/")
}

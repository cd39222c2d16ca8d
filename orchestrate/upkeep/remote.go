package upkeep

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"fanout/internal/fault"
	"fanout/internal/git"
	"fanout/orchestrate/project"
	"fanout/orchestrate/report"
	"fanout/refs"
)

// incoming is where fetched refs wait until they have been read and found sound.
const incoming = "refs/fanout-incoming/"

// Transfer says what a push or a fetch carried.
type Transfer struct {
	Remote   string   `json:"remote"`
	Runs     []string `json:"runs"`
	Branches []string `json:"branches"`
	// Notes are for what was left as it is, and Problems for what should have moved and did not.
	Notes    []string `json:"notes,omitempty"`
	Problems []string `json:"problems,omitempty"`
}

// Push sends our runs, the notes on landed commits, and unmerged work to a remote. It never forces.
type Push struct{ Remote string }

// Do says what was sent.
func (r Push) Do(_ context.Context, p *project.Project) (Transfer, error) {
	// The notes are the one ref that clones share, so theirs are taken in first.
	transfer, err := receive(p, r.Remote, false)
	if err != nil {
		return transfer, err
	}
	specs, err := outgoing(p, &transfer)
	if err != nil || len(specs) == 0 {
		return transfer, err
	}
	for batch := range slices.Chunk(specs, 1000) {
		refused, err := p.Repo.Push(r.Remote, batch...)
		if err != nil {
			return transfer, err
		}
		for ref, why := range refused {
			if branch, ok := strings.CutPrefix(ref, git.Heads); ok {
				transfer.Branches = slices.DeleteFunc(transfer.Branches, func(name string) bool { return name == branch })
				transfer.Notes = append(transfer.Notes, fmt.Sprintf("%s has another branch %s, which stays; ours went with its run", r.Remote, branch))
			} else {
				transfer.Problems = append(transfer.Problems, fmt.Sprintf("%s was refused: %s", ref, why))
			}
		}
	}
	return transfer, nil
}

func outgoing(p *project.Project, transfer *Transfer) (specs []string, err error) {
	listings, err := p.List()
	if err != nil {
		return nil, err
	}
	for _, listing := range listings {
		if p.Owns(listing.ID) {
			transfer.Runs = append(transfer.Runs, listing.ID)
			specs = append(specs, string(listing.Tip)+":"+refs.RunsPrefix+listing.ID)
		}
	}
	if notes, _ := p.Repo.Resolve(refs.NotesRef); notes != "" {
		specs = append(specs, refs.NotesRef+":"+refs.NotesRef)
	}
	open, err := p.OpenTasks()
	slots, slotsErr := p.OwnPool().Owned()
	for _, task := range open {
		// A person may have committed there since its work was collected.
		if task.Tip != "" && p.OwnPool().Leaks(slots[task.Key()], task.Tip) {
			transfer.Notes = append(transfer.Notes, fmt.Sprintf("%s stays here, since it has a commit with a file that was copied from your checkout", task.Branch))
			continue
		}
		if task.Cause == refs.Uncommitted {
			continue
		}
		if tip, _ := p.Repo.Resolve(string(task.Tip)); tip != "" && task.Gem == "" && task.Branch != "" && tip != task.Base {
			// Named for its commit, the work never needs force, whatever becomes of the branch or its name.
			specs = append(specs, fmt.Sprintf("%s:%s%s/%s", tip, refs.WorkPrefix, task.Key(), tip.Short()), string(tip)+":"+git.Heads+task.Branch)
			transfer.Branches = append(transfer.Branches, task.Branch)
		}
	}
	return specs, errors.Join(err, slotsErr)
}

// Fetch brings in other clones' runs, notes and unmerged work. Nothing of ours is changed, and nothing is run.
type Fetch struct{ Remote string }

// Do says what arrived.
func (r Fetch) Do(_ context.Context, p *project.Project) (Transfer, error) {
	return receive(p, r.Remote, true)
}

// Health is Trouble if something should have moved and did not.
func (t Transfer) Health() report.Health {
	if len(t.Problems) > 0 {
		return report.Trouble
	}
	return report.Well
}

func checkRemote(p *project.Project, remote string) error {
	urls, err := p.Repo.Config(`^remote\..*\.url$`)
	if _, named := urls["remote."+remote+".url"]; err == nil && !named && !strings.ContainsAny(remote, "/:") {
		return fault.Inputf("there is no remote %q; git remote -v lists them", remote)
	}
	return err
}

func receive(p *project.Project, remote string, withRuns bool) (Transfer, error) {
	p.LeaveFormer()
	p.CatchUp(project.Everything)
	transfer := Transfer{Remote: remote, Runs: []string{}, Branches: []string{}}
	if err := checkRemote(p, remote); err != nil {
		return transfer, err
	}
	// A pattern, unlike a name, may match nothing.
	specs := []string{"+" + refs.NotesRef + "*:" + incoming + "notes*"}
	if withRuns {
		specs = append(specs, "+"+refs.RunsPrefix+"*:"+incoming+"runs/*", "+"+refs.WorkPrefix+"*:"+incoming+"work/*")
	}
	err := p.Repo.Fetch(remote, specs...)
	arrived, listErr := p.Repo.Refs(incoming)
	err = errors.Join(err, listErr)
	var deletions []git.Update
	for _, ref := range arrived {
		deletions = append(deletions, git.Update{Ref: ref.Name, Old: ref.OID})
		switch kind, name, _ := strings.Cut(strings.TrimPrefix(ref.Name, incoming), "/"); {
		case err != nil:
		case kind == "notes":
			err = p.Store.MergeNotes(ref.OID)
		case kind == "runs" && !p.Owns(name):
			err = receiveRun(p, name, ref, &transfer)
		case kind == "work" && !p.Owns(strings.Split(name, "/")[0]):
			if err = p.Repo.UpdateRefs("fanout: fetch", git.Update{Ref: refs.WorkPrefix + name, New: ref.OID}); errors.Is(err, git.ErrMoved) {
				err = nil
			}
		}
	}
	return transfer, errors.Join(err, p.Repo.UpdateRefs("fanout: fetch", deletions...))
}

func receiveRun(p *project.Project, id string, theirs git.Ref, transfer *Transfer) error {
	ours, err := p.Repo.Resolve(refs.RunsPrefix + id)
	if err != nil || ours == theirs.OID {
		return err
	}
	run, err := p.Store.LoadRef(theirs.Name, id)
	if err != nil {
		return err
	}
	for _, damage := range run.Damage {
		transfer.Problems = append(transfer.Problems, "not taken: "+strings.Replace(damage, incoming+"runs/", refs.RunsPrefix, 1))
	}
	if len(run.Damage) > 0 {
		return nil
	}
	if ours != "" {
		if newer, _ := p.Repo.Contains(theirs.OID, ours); !newer {
			transfer.Notes = append(transfer.Notes, "run "+id+" is further on here than there")
			return nil
		}
	}
	if err := p.Repo.UpdateRefs("fanout: fetch", git.Update{Ref: refs.RunsPrefix + id, Old: ours, New: theirs.OID}); err != nil {
		return err
	}
	transfer.Runs = append(transfer.Runs, id)
	return offerBranches(p, run, transfer)
}

// offerBranches gives a fetched run's unmerged work its branch names, where no branch and no task of ours has them.
func offerBranches(p *project.Project, run *refs.Run, transfer *Transfer) error {
	own, err := p.OpenTasks()
	checkouts, listErr := p.Repo.Checkouts()
	if err := errors.Join(err, listErr); err != nil {
		return err
	}
	for _, task := range run.Tasks {
		tip, _ := p.Repo.Resolve(string(task.Tip))
		ours := func(other *refs.Task) bool { return strings.EqualFold(other.Branch, task.Branch) }
		if tip == "" || task.Status.Finished() || task.Branch == "" || checkouts[task.Branch] != nil || slices.ContainsFunc(own, ours) {
			continue
		}
		local, _ := p.Repo.Tip(task.Branch)
		behind, _ := p.Repo.Contains(tip, local)
		if (local == "" || behind) && p.Repo.UpdateRefs("fanout: fetch", git.Update{Ref: git.Heads + task.Branch, Old: local, New: tip}) == nil {
			transfer.Branches = append(transfer.Branches, task.Branch)
		}
	}
	return nil
}

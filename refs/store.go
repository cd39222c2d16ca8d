// Package refs holds the records of runs and tasks, and stores them as git notes.
//
// Each run has a notes ref of its own. Only the clone that started a run writes to it,
// so runs travel by fast-forward, and old runs cost new ones nothing.
package refs

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"fanout/internal/git"
)

// The refs that we keep.
const (
	RunsPrefix   = "refs/fanout/runs/"
	RescuePrefix = "refs/fanout/rescue/"
	// WorkPrefix holds the unmerged work of other clones' runs.
	WorkPrefix = "refs/fanout/work/"
)

// Store reads and writes a repository's records.
type Store struct{ Repo *git.Repo }

// Listing is what is known of a run without reading its records.
type Listing struct {
	ID   string
	Tip  git.OID
	Open bool
	// Written is when its records last changed.
	Written time.Time
}

const (
	// settled starts the subject of a run's newest commit once all its tasks are finished.
	settled = "0 unfinished"
	// writtenTrailer times a commit more finely than git does.
	writtenTrailer = "\n\nWritten: "
)

// List lists the runs, oldest first.
func (s Store) List() ([]Listing, error) {
	found, err := s.Repo.Refs(RunsPrefix)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	names := make([]string, len(found))
	for i, ref := range found {
		names[i] = string(ref.OID)
	}
	commits, err := s.Repo.ReadAll(names)
	if err != nil {
		return nil, err
	}
	listings := make([]Listing, len(found))
	for i, ref := range found {
		_, message, _ := strings.Cut(string(commits[i].Data), "\n\n")
		_, written, _ := strings.Cut(message, writtenTrailer)
		listings[i] = Listing{ID: strings.TrimPrefix(ref.Name, RunsPrefix), Tip: ref.OID, Open: !strings.HasPrefix(message, settled)}
		listings[i].Written, _ = time.Parse(time.RFC3339Nano, strings.TrimSpace(written))
	}
	return listings, nil
}

// Load reads a run. What cannot be read is named in its Damage.
func (s Store) Load(id string) (*Run, error) { return s.LoadRef(RunsPrefix+id, id) }

// LoadRef is Load from any ref, such as one that was fetched and is not yet trusted.
func (s Store) LoadRef(ref, id string) (*Run, error) {
	tip, err := s.Repo.Resolve(ref)
	if err != nil {
		return nil, err
	}
	run := &Run{ID: id, Tip: tip}
	notes, err := s.Repo.Files(tip + "^{tree}")
	if err != nil {
		run.Damage = []string{fmt.Sprintf("%s holds no records that can be read", ref)}
		return run, nil //nolint:nilerr // damage is a finding, and the other runs go on
	}
	paths, runNote := slices.Collect(maps.Keys(notes)), string(s.key(""))
	tasks, errs := make([]*Task, len(paths)), make([]error, len(paths))
	// One batch is decoded while git reads the next.
	const batch = 64
	var readers errgroup.Group
	for first := 0; first < len(paths); first += batch {
		readers.Go(func() error {
			var names []string
			for _, path := range paths[first:min(first+batch, len(paths))] {
				names = append(names, string(notes[path].OID))
			}
			blobs, err := s.Repo.ReadAll(names)
			for n, blob := range blobs {
				if i := first + n; strings.ReplaceAll(paths[i], "/", "") == runNote {
					errs[i] = decodeRun(blob.Data, run)
				} else {
					tasks[i], errs[i] = decodeTask(blob.Data, id)
				}
			}
			return err
		})
	}
	if err := readers.Wait(); err != nil {
		return nil, err
	}
	for i, err := range errs {
		if err != nil {
			run.Damage = append(run.Damage, fmt.Sprintf("the record %s:%s %v", ref, paths[i], err))
		} else if tasks[i] != nil {
			run.Put(tasks[i])
		}
	}
	if run.Version == 0 && len(run.Damage) == 0 {
		run.Damage = []string{fmt.Sprintf("%s lacks the record of its run", ref)}
	}
	slices.Sort(run.Damage)
	slices.SortFunc(run.Tasks, func(a, b *Task) int { return cmp.Or(a.Order-b.Order, cmp.Compare(a.ID, b.ID)) })
	return run, nil
}

// Newest finds the run that holds the newest task of an id, or "", without reading any run whole.
func (s Store) Newest(id string, runs []Listing) (string, error) {
	var names []string
	for _, run := range runs {
		names = append(names, string(run.Tip)+":"+notePath(s.key(id)), string(run.Tip)+":"+string(s.key(id)))
	}
	found, err := s.Repo.Describe(names...)
	for i, object := range slices.Backward(found) {
		if object.OID != "" {
			return runs[i/2].ID, nil
		}
	}
	return "", err
}

// key is the object that a task's note annotates: the blob of its id. The run's own is the empty blob.
func (s Store) key(id string) git.OID { return s.Repo.Hash(git.BlobKind, []byte(id)) }

// notePath spreads notes over folders as git does, so that a write touches few of them.
// When git notes itself rewrites a small tree, it moves them all to the top.
func notePath(object git.OID) string { return string(object[:2] + "/" + object[2:]) }

// ErrDamaged is the error of a write to a run whose records cannot be read.
var ErrDamaged = errors.New("the run has records that cannot be read")

// Save writes the run's own record and the given tasks' as one commit, by compare-and-swap.
func (s Store) Save(run *Run, changed []*Task) error {
	ref := RunsPrefix + run.ID
	message := strconv.Itoa(run.Unfinished()) + " unfinished"
	notes := map[git.OID][]byte{s.key(""): encode(run)}
	for i, task := range changed {
		notes[s.key(task.ID)] = encode(task)
		if i < 4 {
			message += fmt.Sprintf(", %s %s", task.ID, task.Status)
		}
	}
	message += writtenTrailer + time.Now().UTC().Format(time.RFC3339Nano)
	for {
		tip, err := s.writeNotes(ref, run.Tip, notes, message)
		if err == nil {
			run.Tip = tip
			s.packIfDue(run, changed)
		}
		if !errors.Is(err, git.ErrMoved) {
			return err
		}
		// Someone else has written. Their records stand, but for the ones written here.
		theirs, err := s.Load(run.ID)
		if err != nil {
			return err
		}
		run.Tip = theirs.Tip
		if theirs.Tip == "" {
			return s.Save(run, run.Tasks)
		}
		run.Damage = theirs.Damage
		if len(run.Damage) > 0 {
			return ErrDamaged
		}
	}
}

// maxLoose is how many of a run's records may lie in files of their own, which are slow to read.
const maxLoose = 100

func (s Store) packIfDue(run *Run, written []*Task) {
	if run.loose == nil {
		run.loose = map[string]bool{}
	}
	for _, task := range written {
		run.loose[task.ID] = true
	}
	if len(run.loose) >= maxLoose {
		// Only speed is lost if this fails.
		_ = s.Repo.PackLoose(run.Tip + "^{tree}")
		run.loose = nil
	}
}

// writeNotes sets notes on top of the commit tip, which ref must point to.
func (s Store) writeNotes(ref string, tip git.OID, notes map[git.OID][]byte, message string) (git.OID, error) {
	pack := s.Repo.NewPack()
	edits := make(map[string]git.Entry, len(notes))
	for object, note := range notes {
		edits[notePath(object)] = git.Entry{Mode: git.FileMode, OID: pack.Add(git.BlobKind, note)}
		edits[string(object)] = git.Entry{}
	}
	return s.commit(pack, ref, edits, message, tip)
}

// commit moves ref from the first parent to a new commit with that parent's tree, edited.
func (s Store) commit(pack *git.Pack, ref string, edits map[string]git.Entry, message string, parents ...git.OID) (git.OID, error) {
	var tree git.OID
	var err error
	if parents[0] != "" {
		if tree, err = s.Repo.TreeOf(parents[0]); err != nil {
			return "", err
		}
	}
	if tree, err = pack.EditTree(tree, edits); err != nil {
		return "", err
	}
	commit := pack.AddCommit(tree, message, parents...)
	if err := pack.Write(); err != nil {
		return "", err
	}
	return commit, s.Repo.UpdateRefs("fanout", git.Update{Ref: ref, Old: parents[0], New: commit})
}

// Rescue keeps a commit under a ref named for its owner, and returns the ref. Asking twice is harmless.
func (s Store) Rescue(owner Key, commit git.OID) (string, error) {
	ref := RescuePrefix + owner.String() + "/" + commit.Short()
	return ref, s.Repo.UpdateRefs("fanout: rescue", git.Update{Ref: ref, New: commit})
}

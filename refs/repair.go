package refs

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"fanout/internal/git"
)

// Ours reports whether a ref is one of those that the store keeps.
func Ours(ref string) bool { return strings.HasPrefix(ref, "refs/fanout/") || IsAlias(ref) }

// IsAlias reports whether a ref is the notes' other name, which MendAlias makes.
func IsAlias(ref string) bool { return ref == notesAlias }

// Salvage finds what the store's refs can be put back on after a power cut.
// They have no reflogs, so it looks through the objects.
type Salvage struct {
	Store
	// Lost are commits that branches were at, and that are gone. A record that counts on one is no longer true.
	Lost map[git.OID]bool

	commits []ownCommit
}

// ownCommit is a commit that the store made.
type ownCommit struct {
	oid, tree, parent git.OID
	message           string
	written           time.Time
}

func parseCommit(commit git.Object) ownCommit {
	headers, message, _ := strings.Cut(string(commit.Data), "\n\n")
	own := ownCommit{oid: commit.OID, message: strings.TrimSpace(message)}
	_, _ = fmt.Sscanf(headers, "tree %s\nparent %s", &own.tree, &own.parent)
	var seconds int64
	_, date, _ := strings.Cut(headers, committer)
	_, _ = fmt.Sscan(date, &seconds)
	own.written = time.Unix(seconds, 0)
	if _, written, ok := strings.Cut(own.message, writtenTrailer); ok {
		own.written, _ = time.Parse(time.RFC3339Nano, written)
	}
	return own
}

const committer = "committer git fanout <fanout@localhost> "

// Best is the newest that is left of one of the store's refs, or the empty OID if nothing is.
func (s *Salvage) Best(ref string) (git.OID, error) {
	if id, isRun := strings.CutPrefix(ref, RunsPrefix); isRun {
		return s.newest(func(commit ownCommit) bool { return s.holds(commit, id) })
	}
	if ref == NotesRef {
		return s.newest(func(commit ownCommit) bool {
			return commit.message == "Explain landed commits" || commit.message == "Merge another clone's notes"
		})
	}
	// Saved work is named for its commit. If that is not whole, the commits under it may be.
	for name := path.Base(ref); strings.HasPrefix(ref, RescuePrefix) || strings.HasPrefix(ref, WorkPrefix); name += "^" {
		commit, err := s.Repo.Resolve(name)
		if commit == "" {
			return "", err
		}
		if whole, err := s.Repo.Whole(commit); whole || err != nil {
			return commit, err
		}
	}
	return "", nil
}

// holds reports whether a commit has records of a run that are still true.
func (s *Salvage) holds(commit ownCommit, id string) bool {
	if !strings.Contains(commit.message, writtenTrailer) {
		return false
	}
	note, err := s.Repo.ReadAll([]string{string(commit.oid) + ":" + notePath(s.key(""))})
	if err != nil || decodeRun(note[0].Data, &Run{ID: id}) != nil {
		return false
	}
	run, err := s.LoadRef(string(commit.oid), id)
	return err == nil && len(run.Damage) == 0 && !s.Outdated(run)
}

// Outdated reports whether a run's records tell of work or a landing that is lost.
func (s *Salvage) Outdated(run *Run) bool {
	return slices.ContainsFunc(run.Tasks, func(task *Task) bool {
		return s.Lost[task.Base] || s.Lost[task.Tip] || task.Merge != nil && s.Lost[task.Merge.Commit]
	})
}

// newest finds the newest wanted commit whose files are all there. If its history is not, it starts a new one.
func (s *Salvage) newest(wanted func(ownCommit) bool) (git.OID, error) {
	if err := s.search(); err != nil {
		return "", err
	}
	for _, commit := range s.commits {
		if !wanted(commit) {
			continue
		}
		if whole, err := s.Repo.Whole(commit.oid); whole || err != nil {
			return commit.oid, err
		}
		if whole, err := s.Repo.Whole(commit.tree); err != nil {
			return "", err
		} else if whole {
			pack := s.Repo.NewPack()
			root := pack.AddCommit(commit.tree, commit.message)
			return root, pack.Write()
		}
	}
	return "", nil
}

// search lists the store's commits, newest first. Those of notes are dated only to the second.
func (s *Salvage) search() error {
	if s.commits != nil {
		return nil
	}
	found, err := s.Repo.SmallCommits(func(data []byte) bool { return bytes.Contains(data, []byte("\n"+committer)) })
	parent := map[git.OID]git.OID{}
	for _, object := range found {
		commit := parseCommit(object)
		s.commits = append(s.commits, commit)
		parent[commit.oid] = commit.parent
	}
	depth := func(commit ownCommit) (count int) {
		for oid := commit.oid; oid != ""; oid = parent[oid] {
			count++
		}
		return count
	}
	slices.SortFunc(s.commits, func(a, b ownCommit) int {
		if a.written.Equal(b.written) {
			return depth(b) - depth(a)
		}
		return b.written.Compare(a.written)
	})
	return err
}

// MendAlias has the notes' other name be there just when they are.
func (s Store) MendAlias() error {
	notes, err := s.Repo.Resolve(NotesRef)
	alias, aliasErr := s.Repo.Resolve(notesAlias)
	if err := errors.Join(err, aliasErr); err != nil || alias != "" {
		return err
	}
	if notes == "" {
		return s.Repo.DeleteRef(notesAlias)
	}
	return s.Repo.Alias(notesAlias, NotesRef)
}

package merge

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/internal/layout"
)

// Merger merges commits with no checkout.
type Merger struct {
	Repo *git.Repo
	Home layout.Home

	scripts func() []string
	signs   func() (bool, error)
}

// NewMerger returns a merger for the repository at home.
func NewMerger(repo *git.Repo, home layout.Home) *Merger {
	m := &Merger{Repo: repo, Home: home}
	m.scripts, m.signs = sync.OnceValue(m.driverScripts), sync.OnceValues(repo.Signs)
	return m
}

// Change is a task's own change.
type Change struct {
	// Base is where it starts, Tip where it ends, and Paths what it touches.
	Base, Tip git.OID
	Paths     []string
}

// Own returns the change that a branch makes of its own accord, measured against the target.
func (m *Merger) Own(tip, base, target git.OID) (Change, error) {
	changes, err := m.Repo.OwnChanges(tip, base, target)
	return Change{base, tip, git.Paths(changes)}, err
}

// Trial merges a change onto a commit. The tree has markers in the files that conflict.
func (m *Merger) Trial(onto git.OID, change Change) (tree git.OID, conflicts []string, err error) {
	// If the base was squashed into onto, git cannot tell that it is there. Before 2.40
	// merge-tree cannot be told either, but by a stand-in that has the base for a parent.
	if has, err := m.Repo.Contains(onto, change.Base); err != nil {
		return "", nil, err
	} else if !has {
		if onto, err = m.standIn(onto, onto, change.Base); err != nil {
			return "", nil, err
		}
	}
	return m.mergeTrees(onto, change.Tip, change.Paths)
}

func (m *Merger) mergeTrees(onto, tip git.OID, paths []string) (tree git.OID, conflicts []string, err error) {
	bench, err := m.bench(onto, paths)
	if err != nil {
		return "", nil, err
	}
	return m.Repo.In(bench, m.Repo.Common).MergeTrees(onto, tip)
}

// standIn makes a commit with the files of like, and the given parents.
func (m *Merger) standIn(like git.OID, parents ...git.OID) (git.OID, error) {
	tree, err := m.Repo.TreeOf(like)
	if err != nil {
		return "", err
	}
	pack := m.Repo.NewPack()
	commit := pack.AddCommit(tree, "Stand in for a trial merge", parents...)
	return commit, pack.Write()
}

// bench returns a folder to merge in. Git takes attributes from the working tree, and the user's
// may be on any branch, so this one holds the attribute files that onto has above the paths.
func (m *Merger) bench(onto git.OID, paths []string) (string, error) {
	candidates := map[string]bool{".gitattributes": true}
	for _, name := range paths {
		for dir := path.Dir(name); dir != "." && !strings.Contains(dir, "\n"); dir = path.Dir(dir) {
			candidates[dir+"/.gitattributes"] = true
		}
	}
	files := slices.Sorted(maps.Keys(candidates))
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = string(onto) + ":" + file
	}
	blobs, err := m.Repo.ReadAll(names)
	if err != nil {
		return "", err
	}
	contents, identity := map[string][]byte{}, ""
	for i, blob := range blobs {
		if blob.Kind == git.BlobKind && filepath.IsLocal(files[i]) {
			contents[files[i]], identity = blob.Data, identity+files[i]+string(blob.OID)
		}
	}
	bench := m.Home.State("attributes", layout.Digest(identity))
	if err := disk.MakeDir(bench, 0o777); err != nil {
		return "", err
	}
	for file, data := range contents {
		if !disk.Exists(filepath.Join(bench, file)) {
			if err := disk.Write(filepath.Join(bench, file), data); err != nil {
				return "", err
			}
		}
	}
	for _, script := range m.scripts() {
		link := filepath.Join(bench, script)
		_ = disk.MakeDir(filepath.Dir(link), 0o777)
		_ = os.Symlink(filepath.Join(m.Home.Root, script), link)
	}
	return bench, nil
}

// driverScripts lists the checkout's files that its merge drivers name, which they expect to find where they run.
func (m *Merger) driverScripts() (scripts []string) {
	drivers, _ := m.Repo.Config(`^merge\..*\.driver$`)
	for _, command := range drivers {
		for word := range strings.FieldsSeq(command) {
			word = strings.Trim(word, `"'`)
			if info, err := os.Stat(filepath.Join(m.Home.Root, word)); filepath.IsLocal(word) && err == nil && !info.IsDir() {
				scripts = append(scripts, word)
			}
		}
	}
	return scripts
}

// maxMarked is the largest file that is searched for conflict markers.
const maxMarked = 16 << 20

// marked lists the files that have gained conflict markers. A new file may well be about them.
func (m *Merger) marked(changes []git.Change) ([]string, error) {
	var found []string
	for _, change := range changes {
		if change.Old.OID == "" || change.New.OID == "" || change.New.Mode == git.SubmoduleMode || change.Old.Mode == git.SubmoduleMode {
			continue
		}
		names := []string{string(change.Old.OID), string(change.New.OID)}
		if sizes, err := m.Repo.Describe(names...); err != nil {
			return nil, err
		} else if max(sizes[0].Size, sizes[1].Size) > maxMarked {
			continue
		}
		versions, err := m.Repo.ReadAll(names)
		if err != nil {
			return nil, err
		}
		if git.CountMarkers(versions[1].Data) > git.CountMarkers(versions[0].Data) {
			found = append(found, change.Path)
		}
	}
	return found, nil
}

// Stack returns a commit that holds onto and the given changes, for a dependant to start from.
func (m *Merger) Stack(onto git.OID, changes []Change) (top git.OID, conflicts []string, err error) {
	for _, change := range changes {
		if has, err := m.Repo.Contains(onto, change.Tip); err != nil {
			return "", nil, err
		} else if has {
			continue
		}
		if ahead, err := m.Repo.Contains(change.Tip, onto); err != nil {
			return "", nil, err
		} else if ahead {
			onto = change.Tip
			continue
		}
		tree, conflicts, err := m.Trial(onto, change)
		if err != nil || len(conflicts) > 0 {
			return "", conflicts, err
		}
		if onto, err = m.commit(git.NewCommit{Tree: tree, Parents: []git.OID{onto, change.Tip}, Message: "Merge the work that a task is after"}); err != nil {
			return "", nil, err
		}
	}
	return onto, nil, nil
}

// commit makes a commit that may land, and so is signed if the user's commits are.
func (m *Merger) commit(commit git.NewCommit) (_ git.OID, err error) {
	if commit.Sign, err = m.signs(); err != nil {
		return "", err
	}
	return m.Repo.CommitTree(commit)
}

// maxSquashes bounds the search for the commit that a branch was squashed into.
const maxSquashes = 20

// Absorber is the commit by which someone has merged or squashed a change into target, which they had not at since.
func (m *Merger) Absorber(change Change, target, since git.OID) (git.OID, error) {
	if has, err := m.Repo.Contains(target, change.Tip); has || err != nil {
		return target, err
	}
	if len(change.Paths) == 0 {
		return "", nil
	}
	commits, err := m.Repo.CommitsTouching(change.Paths[:min(len(change.Paths), 100)], target, since)
	if err != nil {
		return "", err
	}
	// The squash is a commit to which the change has nothing to add. Later ones may have moved on from it.
	for _, commit := range commits[max(0, len(commits)-maxSquashes):] {
		tree, conflicts, err := m.Trial(commit.OID, change)
		if err != nil || len(conflicts) == 0 && tree == commit.Tree {
			return commit.OID, err
		}
	}
	return "", nil
}

// Landed reports whether there is an Absorber.
func (m *Merger) Landed(change Change, target, since git.OID) (bool, error) {
	commit, err := m.Absorber(change, target, since)
	return commit != "" && err == nil, err
}

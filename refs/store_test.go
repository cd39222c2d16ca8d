package refs_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	gogit "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"fanout/internal/git"
	"fanout/internal/settings"
	"fanout/refs"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T, dir string) refs.Store {
	repo := must(git.OpenAt(dir))
	t.Cleanup(repo.Close)
	return refs.Store{Repo: repo}
}

// saved makes a repository that holds a run of so many tasks.
func saved(t *testing.T, tasks int) (dir string, run *refs.Run) {
	dir = t.TempDir()
	specs := make([]refs.Spec, tasks)
	for i := range specs {
		specs[i] = refs.Spec{ID: fmt.Sprint("t", i), Prompt: "<é> \"" + strings.Repeat("x", i*i)}
	}
	run = refs.NewRun(settings.Settings{Jobs: 1, Target: "main"}, specs)
	if err := git.InitBare(dir); err != nil {
		t.Fatal(err)
	}
	if err := open(t, dir).Save(run, run.Tasks); err != nil {
		t.Fatal(err)
	}
	return dir, run
}

// notes reads a notes ref with go-git, which shares no code with git or with our writer.
func notes(t *testing.T, dir, ref string) map[string]string {
	repo := must(gogit.PlainOpen(dir))
	commit := must(repo.CommitObject(must(repo.Reference(plumbing.ReferenceName(ref), true)).Hash()))
	found := map[string]string{}
	if err := must(commit.Files()).ForEach(func(file *object.File) error {
		found[strings.ReplaceAll(file.Name, "/", "")] = must(file.Contents())
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	return found
}

func TestAnotherReaderAgrees(t *testing.T) {
	// A few records are stored loose, and many as a pack.
	for _, count := range []int{3, 200} {
		dir, run := saved(t, count)
		found := notes(t, dir, refs.RunsPrefix+run.ID)
		if len(found) != count+1 {
			t.Errorf("%d notes for a run and %d tasks", len(found), count)
		}
		for _, task := range run.Tasks {
			var read refs.Task
			note := found[plumbing.ComputeHash(plumbing.BlobObject, []byte(task.ID)).String()]
			if err := json.Unmarshal([]byte(note), &read); err != nil || read.Prompt != task.Prompt || read.Version != refs.Version {
				t.Errorf("the note of %s is %q: %v", task.ID, note, err)
			}
		}
	}
}

func TestWritersAtOnceLoseNothing(t *testing.T) {
	const writers = 16
	dir, run := saved(t, writers)
	var all sync.WaitGroup
	for i := range writers {
		// Each has its own git processes, and starts from the same commit.
		store := open(t, dir)
		mine := must(store.Load(run.ID))
		all.Go(func() {
			mine.Tasks[i].Status = refs.Stopped
			if err := store.Save(mine, mine.Tasks[i:i+1]); err != nil {
				t.Error(err)
			}
			if err := store.Annotate(map[git.OID][]byte{store.Repo.Hash(git.BlobKind, []byte{byte(i)}): []byte("note")}); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	for _, task := range must(open(t, dir).Load(run.ID)).Tasks {
		if task.Status != refs.Stopped {
			t.Errorf("the write of %s was lost", task.ID)
		}
	}
	if kept := len(notes(t, dir, "refs/notes/fanout")); kept != writers {
		t.Errorf("%d of %d notes were kept", kept, writers)
	}
}

package git

import (
	"flag"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestChangesAgreesWithDiffTree(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	bare := &Repo{Dir: dir, GitDir: dir, Common: dir, env: Environ()}
	if err := bare.command("init", "--quiet", "--bare").run(); err != nil {
		t.Fatal(err)
	}
	repo, err := OpenAt(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer repo.Close()
	// Names that sort around a slash, each of which may be a file or a folder.
	name := rapid.SampledFrom([]string{"a", "a.b", "a0", "é"})
	paths := rapid.SliceOfN(rapid.Map(rapid.SliceOfN(name, 1, 3), func(parts []string) string { return strings.Join(parts, "/") }), 0, 8)
	tree := func(t *rapid.T) OID {
		pack, edits := repo.NewPack(), map[string]Entry{}
		for _, path := range paths.Draw(t, "paths") {
			mode := rapid.SampledFrom([]Mode{FileMode, "100755", "120000", SubmoduleMode}).Draw(t, "mode")
			edits[path] = Entry{mode, pack.Add(BlobKind, []byte(name.Draw(t, "content")))}
		}
		tree, err := pack.EditTree("", edits)
		if err != nil || pack.Write() != nil {
			t.Fatal("cannot write a tree", err)
		}
		return tree
	}
	rapid.Check(t, func(t *rapid.T) {
		from, to := tree(t), tree(t)
		want, err := repo.command("diff-tree", "-r", "-z", "--name-only", "--ignore-submodules=none", string(from), string(to)).fields()
		changes, ourErr := repo.Changes(from, to)
		if got := Paths(changes); err != nil || ourErr != nil || strings.Join(got, " ") != strings.Join(want, " ") {
			t.Fatalf("got %q (%v), want %q (%v)", got, ourErr, want, err)
		}
	})
}

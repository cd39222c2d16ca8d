package git

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"fanout/internal/disk"
)

// reading prepares our own git, under the repository's config, to read the private directory's objects too.
func (p PrivateDir) reading(args ...string) *command {
	return p.tree.command(args...).setenv("GIT_OBJECT_DIRECTORY="+filepath.Join(p.Path, "objects"),
		"GIT_ALTERNATE_OBJECT_DIRECTORIES="+configValue(filepath.Join(p.tree.Common, "objects")), "GIT_NO_LAZY_FETCH=1")
}

func (p PrivateDir) commitsAmong(objects []OID) (commits []OID, err error) {
	if len(objects) == 0 {
		return nil, nil
	}
	out, err := p.reading("cat-file", "--batch-check=%(objectname) %(objecttype)").stdin(lines("", objects)).text()
	for line := range strings.SplitSeq(out, "\n") {
		if oid, isCommit := strings.CutSuffix(line, " commit"); isCommit {
			commits = append(commits, OID(oid))
		}
	}
	return commits, err
}

func lines(prefix string, objects []OID) (all []byte) {
	for _, oid := range objects {
		all = fmt.Appendf(all, "%s%s\n", prefix, oid)
	}
	return all
}

// fetch copies to the repository what the wanted objects need. Git hashes each again, and checks its form and its links.
func (p PrivateDir) fetch(root *os.Root, wanted, had []OID) error {
	if wanted = except(wanted, had); len(wanted) == 0 {
		return nil
	}
	pack, err := os.CreateTemp(filepath.Dir(p.note("pack")), "pack-")
	if err != nil {
		return err
	}
	defer pack.Close()
	_ = os.Remove(pack.Name())
	revisions := strings.NewReader(string(append(lines("", wanted), lines("^", except(had))...)))
	if err := p.reading("pack-objects", "--revs", "--local", "--missing=allow-any", "--window=0", "--stdout", "--quiet").stream(revisions, pack, nil); err != nil {
		return err
	}
	if _, err := pack.Seek(0, io.SeekStart); err != nil {
		return err
	}
	var flags []string
	// In a partial clone, a link may lead to what only the server has.
	if promised, _ := filepath.Glob(filepath.Join(p.tree.Common, "objects", "pack", "*.promisor")); len(promised) == 0 {
		flags = []string{"--strict"}
	}
	err = p.tree.receivePack(bufio.NewReader(pack), flags...)
	// Git says this last, with all stored, of what a file such as .gitmodules holds. Any commit may hold that, the target's too.
	if err != nil && strings.HasSuffix(strings.TrimSpace(err.Error()), "fsck error in pack objects") {
		err = nil
	}
	return errors.Join(err, p.fetchLFS(root))
}

// fetchLFS copies the large files that the repository lacks, if they are what their names say.
func (p PrivateDir) fetchLFS(root *os.Root) (err error) {
	for _, name := range filesIn(root, "lfs/objects") {
		sum := path.Base(name)
		if len(sum) != 2*sha256.Size {
			continue
		}
		if to := filepath.Join(p.tree.Common, "lfs", "objects", sum[:2], sum[2:4], sum); filepath.IsLocal(sum[:2]) && filepath.IsLocal(sum[2:4]) && !disk.Exists(to) {
			err = errors.Join(err, copyLFS(root, name, to, p.note("lfs")))
		}
	}
	return err
}

func copyLFS(root *os.Root, name, to, draft string) error {
	from, err := openIn(root, name)
	if err != nil {
		return err
	}
	defer from.Close()
	copied, err := os.Create(draft)
	if err != nil {
		return err
	}
	defer os.Remove(draft)
	hash := sha256.New()
	_, err = io.Copy(io.MultiWriter(copied, hash), from)
	if err = errors.Join(err, copied.Sync(), copied.Close()); err != nil || hex.EncodeToString(hash.Sum(nil)) != filepath.Base(to) {
		return err
	}
	return disk.Move(draft, to)
}

// indexUpdate makes the worktree's own index hold what the private one does. Git checks each path as it
// is added, which it does not when it reads an index, so the private one is never used as it is.
type indexUpdate struct {
	// entries are for update-index --index-info, and skipped are the paths among them that a sparse checkout leaves out.
	entries, skipped []string
	blobs            []OID
}

func (p PrivateDir) indexUpdate(root *os.Root) (update indexUpdate, err error) {
	content, err := readIn(root, "index")
	if err != nil {
		return update, err
	}
	draft := p.note("index")
	defer os.Remove(draft)
	if err := os.WriteFile(draft, content, 0o600); err != nil {
		return update, err
	}
	var ours, theirs map[string]string
	var listings errgroup.Group
	listing := []string{"ls-files", "--stage", "-t", "-z"}
	listings.Go(func() (err error) { ours, err = entriesByPath(p.tree.command(listing...)); return err })
	listings.Go(func() (err error) {
		theirs, err = entriesByPath(p.reading(listing...).setenv("GIT_INDEX_FILE=" + draft))
		return err
	})
	if err := listings.Wait(); err != nil {
		return update, err
	}
	for name, entries := range ours {
		if theirs[name] == entries {
			delete(theirs, name)
		} else {
			update.entries = append(update.entries, fmt.Sprintf("0 %s\t%s", p.tree.OrZero(""), name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(theirs)) {
		for entry := range strings.Lines(theirs[name]) {
			p.addEntry(&update, name, strings.Fields(entry), ours[name] == "")
		}
	}
	return update, nil
}

// addEntry takes the fields that ls-files gives: a tag, a mode, an object and a stage.
func (p PrivateDir) addEntry(update *indexUpdate, name string, fields []string, isNew bool) {
	blob := OID(fields[2])
	// An entry of git add --intent-to-add is listed as an empty file.
	if isNew && blob == p.tree.Hash(BlobKind, nil) {
		if info, err := os.Lstat(filepath.Join(p.tree.Dir, name)); err == nil && info.Size() > 0 {
			return
		}
	}
	update.entries = append(update.entries, strings.Join(fields[1:], " ")+"\t"+name)
	if fields[0] == "S" {
		update.skipped = append(update.skipped, name)
	}
	if Mode(fields[1]) != SubmoduleMode {
		update.blobs = append(update.blobs, blob)
	}
}

// entriesByPath holds a line for each stage of each path.
func entriesByPath(listing *command) (map[string]string, error) {
	fields, err := listing.fields()
	entries := make(map[string]string, len(fields))
	for _, field := range fields {
		entry, name, _ := strings.Cut(field, "\t")
		if earlier, unmerged := entries[name]; unmerged {
			entry = earlier + "\n" + entry
		}
		entries[name] = entry
	}
	return entries, err
}

func (u indexUpdate) apply(tree *Repo) (err error) {
	if len(u.entries) > 0 {
		err = tree.writing("update-index", "-z", "--index-info").stdin(nulTerminated(u.entries)).run()
	}
	if len(u.skipped) > 0 && err == nil {
		err = tree.writing("update-index", "--skip-worktree", "-z", "--stdin").stdin(nulTerminated(u.skipped)).run()
	}
	return err
}

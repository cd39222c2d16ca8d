package git

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// BrokenRefs lists the refs that lead to a lost object, and with no OID those whose file holds nothing.
func (r *Repo) BrokenRefs() ([]Ref, error) {
	all, err := r.everyRef()
	if err != nil {
		return nil, err
	}
	return r.BrokenAmong(all)
}

// BrokenAmong is BrokenRefs of the given ones. It bisects, since nearly all are whole.
func (r *Repo) BrokenAmong(refs []Ref) ([]Ref, error) {
	tips := make([]OID, len(refs))
	for i, ref := range refs {
		tips[i] = ref.OID
	}
	if !slices.Contains(tips, "") {
		if whole, err := r.Whole(tips...); whole || err != nil {
			return nil, err
		}
	}
	if len(refs) == 1 {
		return refs, nil
	}
	first, firstErr := r.BrokenAmong(refs[:len(refs)/2])
	second, secondErr := r.BrokenAmong(refs[len(refs)/2:])
	return slices.Concat(first, second), errors.Join(firstErr, secondErr)
}

// everyRef lists the refs that are not symbolic, with the files that git passes over since they name nothing.
func (r *Repo) everyRef() (all []Ref, err error) {
	out, err := r.command("for-each-ref", "--format=%(refname) %(objectname) %(symref)").setenv("GIT_REF_PARANOIA=1").text()
	for line := range strings.Lines(out) {
		if fields := strings.Fields(line); len(fields) == 2 {
			all = append(all, Ref{Name: fields[0], OID: OID(fields[1])})
		}
	}
	if head, _ := os.ReadFile(filepath.Join(r.GitDir, "HEAD")); r.isOID(strings.TrimSpace(string(head))) {
		all = append(all, Ref{Name: "HEAD", OID: OID(strings.TrimSpace(string(head)))})
	}
	r.eachRefFile(func(name string) {
		if !strings.HasSuffix(name, ".lock") && IsBlank(r.RefFile(name)) {
			all = append(all, Ref{Name: name})
		}
	})
	return all, err
}

func (r *Repo) eachRefFile(visit func(name string)) {
	_ = fs.WalkDir(os.DirFS(r.Common), "refs", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && !strings.HasPrefix(entry.Name(), ".") {
			visit(name)
		}
		return nil
	})
}

// RefFile is where a ref is, unless it is packed.
func (r *Repo) RefFile(ref string) string { return filepath.Join(r.Common, ref) }

// IsBlank reports whether a file is there without its content, as a power cut leaves a new one.
func IsBlank(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var first [1]byte
	_, err = file.Read(first[:])
	return errors.Is(err, io.EOF) || err == nil && first[0] == 0
}

// PutBack points a broken ref at an object, or deletes it if there is none.
func (r *Repo) PutBack(ref Ref, to OID) error {
	switch {
	case to == "":
		return r.DeleteRef(ref.Name)
	case ref.OID == "":
		// Git refuses to write over a file that it cannot read.
		return os.WriteFile(r.RefFile(ref.Name), []byte(to+"\n"), 0o666)
	}
	return r.command("update-ref", "--no-deref", "-m", "fanout: repair", ref.Name, string(to), string(ref.OID)).run()
}

// DeleteRef deletes a ref, whatever it holds.
func (r *Repo) DeleteRef(ref string) error {
	if IsBlank(r.RefFile(ref)) {
		_ = os.Remove(r.RefFile(ref))
	}
	return r.command("update-ref", "--no-deref", "-d", ref).run()
}

// ClearRefLocks removes the locks that no live git holds, of the refs that a test picks, and counts them.
func (r *Repo) ClearRefLocks(wanted func(ref string) bool) (count int) {
	r.eachRefFile(func(name string) {
		ref, isLock := strings.CutSuffix(name, ".lock")
		if !isLock || !wanted(ref) {
			return
		}
		if found, err := os.Stat(r.RefFile(name)); err == nil && staysUnchanged(r.RefFile(name), found) && os.Remove(r.RefFile(name)) == nil {
			count++
		}
	})
	return count
}

// Move is an entry of a reflog.
type Move struct {
	From, To OID
	Reason   string
}

// Moves reads the reflog of a ref, or of this working tree's HEAD, newest first.
// Git itself will not show that of a broken ref.
func (r *Repo) Moves(ref string) (moves []Move) {
	dir := r.Common
	if ref == "HEAD" {
		dir = r.GitDir
	}
	log, _ := os.ReadFile(filepath.Join(dir, "logs", ref))
	named := func(text string) OID {
		if OID(text) == r.OrZero("") {
			return ""
		}
		return OID(text)
	}
	for line := range strings.Lines(string(log)) {
		entry, reason, _ := strings.Cut(strings.Trim(line, "\x00\n"), "\t")
		if fields := strings.Fields(entry); len(fields) > 2 && r.isOID(fields[0]) && r.isOID(fields[1]) {
			moves = append(moves, Move{named(fields[0]), named(fields[1]), reason})
		}
	}
	slices.Reverse(moves)
	return moves
}

// Former lists where a ref has been, newest first.
func (r *Repo) Former(ref string) (places []OID) {
	for _, move := range r.Moves(ref) {
		places = append(places, move.To, move.From)
	}
	return slices.Compact(places)
}

// PruneReflogs drops the entries that lead to lost objects, over which git fsck and git gc would fail, and no others.
func (r *Repo) PruneReflogs() error {
	return r.command("reflog", "expire", "--all", "--stale-fix", "--expire=never", "--expire-unreachable=never").run()
}

package git

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"fanout/internal/disk"
)

// A private directory has the repository's refs in its packed-refs file. What is done to them there stays there.

// writeRefs writes HEAD, the visit's branch and the copies of the others.
func (p PrivateDir) writeRefs(root *os.Root, v visit) error {
	err := errors.Join(root.MkdirAll(Heads, 0o777), p.copyRefs(root, v.Branch))
	content := string(v.Head.Commit)
	if v.Head.Branch != "" {
		content = "ref: " + Heads + v.Head.Branch
	}
	if v.Tip != "" {
		_ = root.Remove(Heads + v.Branch + ".lock")
		err = errors.Join(err, replaceIn(root, Heads+v.Branch, []byte(v.Tip+"\n")))
	}
	return errors.Join(err, replaceIn(root, "HEAD", []byte(content+"\n")))
}

// Refresh shows the code that is at work how the repository's other branches have moved.
func (p PrivateDir) Refresh() error {
	return p.visiting(func(root *os.Root, v *visit) error { return p.copyRefs(root, v.Branch) })
}

// copyRefs copies all the user's refs but one branch, and keeps those that were changed in the private directory.
func (p PrivateDir) copyRefs(root *os.Root, branch string) error {
	listed, err := p.tree.command("for-each-ref", "--format=%(objectname) %(refname) %(symref)",
		Heads, "refs/remotes/", "refs/tags/", "refs/replace/", "refs/notes/commits").output()
	given, _ := os.ReadFile(p.note("refs"))
	if err != nil || len(given) > 0 && bytes.Equal(listed, given) {
		return err
	}
	all, before := p.parseRefs(listed), p.parseRefs(given)
	delete(all, Heads+branch)
	packed, _ := readIn(root, "packed-refs")
	for name, oid := range p.parseRefs(packed) {
		if oid != before[name] || name == Heads+branch {
			all[name] = oid
		}
	}
	packed = nil
	for _, name := range slices.Sorted(maps.Keys(all)) {
		packed = fmt.Appendf(packed, "%s %s\n", all[name], name)
	}
	for line := range strings.Lines(string(listed)) {
		if fields := strings.Fields(line); len(fields) == 3 {
			err = errors.Join(err, replaceIn(root, fields[1], []byte("ref: "+fields[2]+"\n")))
		}
	}
	return errors.Join(err, replaceIn(root, "packed-refs", packed), disk.WriteTransient(p.note("refs"), listed))
}

// parseRefs reads lines that start with an object and a ref.
func (p PrivateDir) parseRefs(lines []byte) map[string]OID {
	refs := map[string]OID{}
	for line := range strings.Lines(string(lines)) {
		if fields := strings.Fields(line); len(fields) >= 2 && p.parseOID(fields[0]) != "" {
			refs[fields[1]] = OID(fields[0])
		}
	}
	return refs
}

// parseOID is the object that a text names in full, if it names one.
func (p PrivateDir) parseOID(text string) OID {
	text, zero := strings.TrimSpace(text), string(p.tree.OrZero(""))
	if len(text) != len(zero) || text == zero || strings.Trim(text, "0123456789abcdef") != "" {
		return ""
	}
	return OID(text)
}

// branches reads the private directory's branches, by ref. Loose ones come first, since git packs a ref before it removes its file.
func (p PrivateDir) branches(root *os.Root) map[string]OID {
	branches := map[string]OID{}
	for _, name := range filesIn(root, strings.TrimSuffix(Heads, "/")) {
		if content, _ := readIn(root, name); !strings.HasSuffix(name, ".lock") {
			branches[name] = p.parseOID(string(content))
		}
	}
	packed, _ := readIn(root, "packed-refs")
	for name, oid := range p.parseRefs(packed) {
		if strings.HasPrefix(name, Heads) {
			branches[name] = cmp.Or(branches[name], oid)
		}
	}
	return branches
}

func (p PrivateDir) readHead(root *os.Root, branches map[string]OID) (head, error) {
	content, err := readIn(root, "HEAD")
	if branch, ok := strings.CutPrefix(strings.TrimSpace(string(content)), "ref: "+Heads); ok {
		return head{branch, branches[Heads+branch]}, nil
	}
	if commit := p.parseOID(string(content)); commit != "" {
		return head{Commit: commit}, nil
	}
	return head{}, cmp.Or(err, errors.New("its HEAD is damaged"))
}

// strays lists the commits that are on other branches which were made or moved there, and those that a checkout has left.
func (p PrivateDir) strays(root *os.Root, branch string) (commits []OID) {
	given, _ := os.ReadFile(p.note("refs"))
	before := p.parseRefs(given)
	for name, oid := range p.branches(root) {
		if oid != before[name] && name != Heads+branch {
			commits = append(commits, oid)
		}
	}
	p.eachMove(root, "HEAD", func(from, _ OID, message string) {
		if strings.HasPrefix(message, "checkout: ") {
			commits = append(commits, from)
		}
	})
	return commits
}

func (p PrivateDir) stash(root *os.Root) (entries []OID) {
	p.eachMove(root, "refs/stash", func(_, to OID, _ string) { entries = append(entries, to) })
	return entries
}

// eachMove reads a ref's log.
func (p PrivateDir) eachMove(root *os.Root, ref string, visit func(from, to OID, message string)) {
	log, _ := readIn(root, "logs/"+ref)
	for line := range strings.Lines(string(log)) {
		move, message, _ := strings.Cut(line, "\t")
		if fields := strings.Fields(move); len(fields) > 2 {
			visit(p.parseOID(fields[0]), p.parseOID(fields[1]), message)
		}
	}
}

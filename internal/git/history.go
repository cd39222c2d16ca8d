package git

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Person is a commit's author.
type Person struct{ Name, Email, Date string }

// Commit is a commit as a listing describes it.
type Commit struct {
	OID, Tree OID
	Parents   []OID
	Author    Person
	Message   string
	// Time is when it was committed.
	Time time.Time
	// Fanout holds the values of its "Fanout" trailers.
	Fanout []string
}

// Subject is the first line of the message.
func (c Commit) Subject() string {
	subject, _, _ := strings.Cut(c.Message, "\n")
	return subject
}

// Commits lists what tip has and none of the others do, parents first.
func (r *Repo) Commits(tip OID, others ...OID) ([]Commit, error) {
	return r.list(span(tip, others))
}

// OwnCommits is Commits along first parents only: what was committed on a branch, not merged into it.
func (r *Repo) OwnCommits(tip OID, others ...OID) ([]Commit, error) {
	return r.list(append(span(tip, others), "--first-parent"))
}

// CommitsTouching is OwnCommits for those that change any of the paths.
func (r *Repo) CommitsTouching(paths []string, tip OID, others ...OID) ([]Commit, error) {
	return r.list(append(append(span(tip, others), "--first-parent", "--"), paths...))
}

// Recent lists up to count commits, parents first. They end at the newest along tip's first parents that has no line starting with skip.
func (r *Repo) Recent(tip OID, skip string, count int) ([]Commit, error) {
	newest, err := r.command("rev-list", "--max-count=1", "--first-parent", "--invert-grep", "--basic-regexp", "--grep=^"+skip, string(tip)).oid()
	if newest == "" || err != nil {
		return nil, err
	}
	// Sorting by topology would read all of history, so that is done to only these.
	chosen, err := r.command("rev-list", "--max-count="+strconv.Itoa(count), string(newest)).text()
	if err != nil {
		return nil, err
	}
	return r.list(append([]string{"--no-walk=unsorted"}, strings.Fields(chosen)...))
}

// CommitTemplate is the path that commit.template names, if it is set.
func (r *Repo) CommitTemplate() string {
	if path, _ := r.command("config", "--type=path", "commit.template").text(); path != "" {
		return absolute(r.Dir, path)
	}
	return ""
}

// Stranded lists the commits under tip that no ref holds.
func (r *Repo) Stranded(tip OID) (commits []Commit, err error) {
	err = retryOnRace(func() (err error) {
		commits, err = r.list([]string{string(tip), "--not", "--glob=refs/*"})
		return err
	})
	return commits, err
}

func span(tip OID, others []OID) []string {
	args := []string{string(tip)}
	for _, other := range others {
		if other != "" {
			args = append(args, "^"+string(other))
		}
	}
	return args
}

func (r *Repo) list(selection []string) ([]Commit, error) {
	const format = "--format=%H%x00%T%x00%P%x00%an%x00%ae%x00%aI%x00%(trailers:key=Fanout,valueonly)%x00%B%x00%cI%x00"
	// With a commit-graph, git's topological walk reads every commit that is newer than the graph.
	args := []string{"-c", "core.commitGraph=false", "rev-list", "--topo-order", "--reverse", "--no-commit-header", "--encoding=UTF-8", format}
	fields, err := r.command(append(args, selection...)...).setenv(literalPaths).fields()
	var commits []Commit
	for f := range slices.Chunk(fields, 9) {
		if len(f) < 9 {
			break
		}
		commit := Commit{
			OID: OID(strings.TrimSpace(f[0])), Tree: OID(f[1]), Author: Person{f[3], f[4], f[5]},
			Fanout: strings.Fields(strings.ToLower(f[6])), Message: f[7],
		}
		commit.Time, _ = time.Parse(time.RFC3339, f[8])
		for parent := range strings.FieldsSeq(f[2]) {
			commit.Parents = append(commit.Parents, OID(parent))
		}
		commits = append(commits, commit)
	}
	return commits, err
}

// Contains reports whether ancestor is in tip's history.
func (r *Repo) Contains(tip, ancestor OID) (bool, error) {
	if tip == ancestor {
		return true, nil
	}
	return r.command("merge-base", "--is-ancestor", string(ancestor), string(tip)).test()
}

// ForkPoint is the newest commit that tip shares with the others taken together.
func (r *Repo) ForkPoint(tip OID, others ...OID) (OID, error) {
	args := []string{"merge-base", string(tip)}
	for _, other := range others {
		args = append(args, string(other))
	}
	fork, err := r.command(args...).oid()
	if exitCode(err) == 1 {
		err = fmt.Errorf("commit %s shares no history with its target", tip.Short())
	}
	return fork, err
}

// NewCommit describes a commit in the user's name.
type NewCommit struct {
	Tree    OID
	Parents []OID
	Message string
	// Author is the committer when zero.
	Author Person
	// Date, if set, is the committer's, so that the same commit can be made again.
	Date string
	Sign bool
}

// Signs reports whether the user has asked for commits to be signed, which commit-tree does not look up.
func (r *Repo) Signs() (bool, error) {
	value, err := r.command("config", "--type=bool", "--default=false", "commit.gpgSign").text()
	return value == "true", err
}

// CommitTree makes a commit that no ref points to yet.
func (r *Repo) CommitTree(commit NewCommit) (OID, error) {
	args := []string{"commit-tree", string(commit.Tree)}
	for _, parent := range commit.Parents {
		args = append(args, "-p", string(parent))
	}
	if commit.Sign {
		args = append(args, "-S")
	}
	c := r.command(args...).stdin(commitMessage(commit.Message))
	if author := commit.Author; author.Name != "" {
		c.setenv("GIT_AUTHOR_NAME="+author.Name, "GIT_AUTHOR_EMAIL="+author.Email, "GIT_AUTHOR_DATE="+author.Date)
	}
	if commit.Date != "" {
		c.setenv("GIT_COMMITTER_DATE=" + commit.Date)
	}
	return c.oid()
}

func commitMessage(text string) []byte {
	return []byte(strings.TrimSpace(strings.ReplaceAll(text, "\x00", "")) + "\n")
}

// MergeTrees merges two commits with no checkout. The tree has markers in the files that conflict.
// Git takes the attributes from this working tree.
func (r *Repo) MergeTrees(ours, theirs OID) (tree OID, conflicts []string, err error) {
	// Where the working tree has no attributes file, git would look for one in the index.
	fields, err := r.command("merge-tree", "--write-tree", "-z", "--name-only", string(ours), string(theirs)).
		setenv("GIT_INDEX_FILE=" + r.Index() + ".none").fields()
	if len(fields) == 0 || err != nil && exitCode(err) != 1 {
		return "", nil, err
	}
	if err == nil {
		return OID(fields[0]), nil, nil
	}
	end := slices.Index(append(fields, ""), "")
	conflicts = fields[1:end]
	if len(conflicts) == 0 {
		conflicts = messagePaths(fields[min(end+1, len(fields)):])
	}
	return OID(fields[0]), conflicts, nil
}

// messagePaths finds the paths of conflicts that are in no one file, such as a folder's rename.
// Each message is a count, that many paths, a type and a sentence.
func messagePaths(messages []string) []string {
	var paths []string
	for len(messages) > 0 {
		count, err := strconv.Atoi(messages[0])
		if err != nil || len(messages) < count+3 {
			break
		}
		if strings.HasPrefix(messages[count+1], "CONFLICT") {
			paths = append(paths, messages[1:count+1]...)
		}
		messages = messages[count+3:]
	}
	if len(paths) == 0 {
		return []string{"."}
	}
	return paths
}

// OwnStart is the commit from which tip's own change starts. That is base,
// unless the branch has since taken in more of the target.
func (r *Repo) OwnStart(tip, base, target OID) (OID, error) {
	if tip == base || target == "" || target == base {
		return base, nil
	}
	return r.ForkPoint(tip, target, base)
}

// OwnChanges lists what tip changes since OwnStart.
func (r *Repo) OwnChanges(tip, base, target OID) ([]Change, error) {
	start, err := r.OwnStart(tip, base, target)
	if err != nil {
		return nil, err
	}
	return r.Changes(start, tip)
}

// Mentions reports whether any file of a commit holds a text of one line, which it keeps off the command line.
func (r *Repo) Mentions(commit OID, text []byte) bool {
	found, _ := r.command("grep", "--quiet", "--fixed-strings", "-f", "-", string(commit), "--").stdin(text).test()
	return found
}

// CountMarkers counts the lines that open or close a conflict.
func CountMarkers(file []byte) (count int) {
	for line := range bytes.Lines(file) {
		if len(line) > 7 && (line[0] == '<' || line[0] == '>') {
			marker, _, _ := bytes.Cut(bytes.TrimRight(line, "\r\n"), []byte(" "))
			if string(marker) == "<<<<<<<" || string(marker) == ">>>>>>>" {
				count++
			}
		}
	}
	return count
}

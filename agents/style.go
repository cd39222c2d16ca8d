package agents

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"fanout/internal/git"
	"fanout/internal/text"
)

const (
	maxSubjects = 5
	// searched is how many commits are read for them.
	searched = 100
	// maxTemplate is how much of a commit template is quoted.
	maxTemplate = 600
	// ourTrailer is in the message of every commit that we make on a target.
	ourTrailer = "Fanout-Task: "
)

// CommitStyle is how a project writes its commit messages.
type CommitStyle struct {
	// Subjects are those of recent commits that people made.
	Subjects []string `json:"subjects,omitempty"`
	// Rules are the tracked files that lay it down, and Template the start of a template that is not tracked.
	Rules    []string `json:"rules,omitempty"`
	Template string   `json:"template,omitempty"`
}

var (
	rulesFile = regexp.MustCompile(`^(\.commitlintrc(\.\w+)?|commitlint\.config\.\w+|\.gitlint|\.?cz\.(toml|json|yaml)|committed\.toml|\.gitmessage(\.txt)?)$`)
	// byGit matches the subjects that git words by itself.
	byGit = regexp.MustCompile(`^(Revert "|Reapply "|(fixup|squash|amend)! )`)
)

// ReadCommitStyle looks at a commit's history and files. It runs none of the project's code, and leaves out what it cannot read.
func ReadCommitStyle(repo *git.Repo, tip git.OID) (style CommitStyle) {
	style.Subjects = peoplesSubjects(repo, tip)
	for _, name := range repo.TopNames(tip) {
		if rulesFile.MatchString(name) || name == "package.json" && hasCommitlint(repo, tip) {
			style.Rules = append(style.Rules, name)
		}
	}
	template := repo.CommitTemplate()
	inTree, _ := filepath.Rel(repo.Dir, template)
	switch {
	case template == "" || slices.Contains(style.Rules, inTree):
	// A tracked one is only named: it could be a link to any file of the user's.
	case filepath.IsLocal(inTree) && repo.EntryAt(tip, inTree).OID != "":
		style.Rules = append(style.Rules, inTree)
	default:
		style.Template = startOf(template)
	}
	return style
}

// peoplesSubjects passes over our own commits, and all that our merges brought in.
func peoplesSubjects(repo *git.Repo, tip git.OID) (subjects []string) {
	commits, _ := repo.Recent(tip, ourTrailer, searched)
	reached := map[git.OID]bool{}
	for i, commit := range slices.Backward(commits) {
		if i < len(commits)-1 && !reached[commit.OID] {
			continue
		}
		ours := strings.Contains(commit.Message, "\n"+ourTrailer)
		for n, parent := range commit.Parents {
			reached[parent] = reached[parent] || n == 0 || !ours
		}
		subject := text.Line(commit.Subject(), 100)
		typical := len(commit.Parents) < 2 && !strings.HasSuffix(commit.Author.Name, "[bot]") && !byGit.MatchString(subject)
		if !ours && typical && subject != "" && len(subjects) < maxSubjects && !slices.Contains(subjects, subject) {
			subjects = append(subjects, subject)
		}
	}
	return subjects
}

func hasCommitlint(repo *git.Repo, tip git.OID) bool {
	var manifest struct{ Commitlint any }
	data, _ := repo.Read(tip + ":package.json")
	return json.Unmarshal(data, &manifest) == nil && manifest.Commitlint != nil
}

func startOf(path string) string {
	// Opening a FIFO would wait for ever.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, maxTemplate))
	return strings.TrimSpace(Plain(data))
}

func (s CommitStyle) lines() (lines []string) {
	if len(s.Subjects) > 0 {
		lines = append(lines, "Write commit messages as this project does. Some of its subjects: `"+strings.Join(s.Subjects, "`, `")+"`")
	}
	if len(s.Rules) > 0 {
		lines = append(lines, "Commit messages must follow the rules in "+strings.Join(s.Rules, " and ")+".")
	}
	if s.Template != "" {
		lines = append(lines, fmt.Sprintf("The user's template for a commit message starts: %q", s.Template))
	}
	return lines
}

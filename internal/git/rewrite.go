package git

import (
	"strings"
)

// RenamedTo is the name that git branch --move has given a branch, if its reflog tells.
func (r *Repo) RenamedTo(branch string) string {
	found, _ := r.command("log", "--walk-reflogs", "--branches", "--no-show-signature", "--max-count=1", "--format=%gD", "--fixed-strings",
		"--grep-reflog=renamed "+Heads+branch+" to ").text()
	name, _, _ := strings.Cut(found, "@{")
	return strings.TrimPrefix(name, Heads)
}

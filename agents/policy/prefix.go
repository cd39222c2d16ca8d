package policy

import (
	"path/filepath"
	"regexp"
	"strings"

	"fanout/agents/policy/scan"
	"fanout/internal/text"
)

// subcommands says how many words after its name tell what a program does. Any other program may have one.
var subcommands = map[string]int{
	"git": 1, "docker": 1, "kubectl": 1, "helm": 1, "terraform": 1, "npm": 1, "cargo": 1, "go": 1, "make": 1,
	"gh": 2, "glab": 2, "tea": 2, "aws": 2, "gcloud": 2, "az": 2,
	"git fanout": 2, "docker compose": 2, "npm run": 2, "pnpm run": 2, "yarn run": 2, "bun run": 2, "npx": 1, "uv run": 2,
}

// runsAnything lists the programs whose name alone would allow every command.
const runsAnything = "sudo doas su env xargs eval exec find awk sed ssh source ."

var subcommandWord = regexp.MustCompile(`^[a-z][a-z0-9:_-]*$`)

// prefix returns the first words of a command, which stand for those like it. It is "" where they would stand for too much.
func prefix(words []string) string {
	if len(words) == 0 || strings.ContainsAny(words[0], "$*"+unknown) {
		return ""
	}
	name, plain := filepath.Base(words[0]), 0
	for plain+1 < len(words) && subcommandWord.MatchString(words[plain+1]) {
		plain++
	}
	needed := subcommands[name]
	if plain > 0 {
		needed = max(needed, subcommands[name+" "+words[1]])
	}
	if plain < needed || scan.Among(runsAnything, name) || scan.IsShell(name) || scan.Language(name) != "" {
		return ""
	}
	// The words after these are files, however plain they look.
	if needed == 0 && scan.Inert(name) && !strings.HasPrefix(name, "pip") {
		plain = 0
	}
	return strings.Join(append([]string{text.Quote(words[0])}, words[1:1+min(plain, max(needed, 1))]...), " ")
}

package git

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fanout/internal/disk"
	"fanout/internal/text"
)

// Programs picks from a config the hooks and filters that it defines, whose commands may be files of the working tree.
// Git LFS and git-crypt are not, and need the repository's own store and keys.
func Programs(config map[string]string) map[string]string {
	programs := map[string]string{}
	for key, command := range config {
		program, _, _ := strings.Cut(command, " ")
		isFilter := strings.HasPrefix(key, "filter.") && slices.Contains([]string{".clean", ".smudge", ".process"}, filepath.Ext(key))
		isKnown := slices.Contains([]string{"git-lfs", "git-crypt"}, filepath.Base(strings.Trim(program, `"`)))
		if isFilter && command != "" && !isKnown || strings.HasPrefix(key, "hook.") && filepath.Ext(key) == ".command" {
			programs[key] = command
		}
	}
	return programs
}

// Guarded is the same working tree, for one that holds confined code. Git runs no hook there, and runs each filter among
// programs under the first words that confine gives. So it does all that it does in a submodule, whose config that code may have written.
func (r *Repo) Guarded(programs map[string]string, confine func() []string) *Repo {
	settings := []string{"core.hooksPath", os.DevNull, "core.fsmonitor", "false"}
	for _, key := range slices.Sorted(maps.Keys(programs)) {
		if hook, isHook := strings.CutSuffix(key, ".command"); isHook {
			settings = append(settings, hook+".enabled", "false")
			continue
		}
		var words []string
		for _, word := range append(confine(), "/bin/sh", "-c", strings.ReplaceAll(programs[key], "%f", `"$1"`), "sh") {
			words = append(words, text.Quote(word))
		}
		command := strings.Join(words, " ")
		// Git puts the file's name for %f, but not in a filter that stays running.
		if filepath.Ext(key) != ".process" {
			command = strings.ReplaceAll(command, "%", "%%") + " %f"
		}
		settings = append(settings, key, command)
	}
	guarded := r.WithEnv(withConfig(r.env, settings...))
	guarded.guard = &guard{confine, r.env, []string{r.Dir, r.modules()}}
	return guarded
}

// guard is how git runs in the repositories within a guarded working tree.
type guard struct {
	confine func() []string
	env     []string
	// places are where their git directories may be.
	places []string
}

// apply confines an inner repository, and reports false if it lies where it may not, since we would take it for the worktree's own.
func (g *guard) apply(inner *Repo) bool {
	inner.guard, inner.env, inner.prefix = g, g.env, g.confine()
	inner.objects.prefix = inner.prefix
	return !slices.ContainsFunc([]string{inner.Dir, inner.GitDir}, func(dir string) bool {
		return !slices.ContainsFunc(g.places, func(place string) bool { return disk.Within(disk.Physical(dir), place) })
	})
}

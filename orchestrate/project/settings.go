package project

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"fanout/agents"
	"fanout/internal/fault"
	"fanout/internal/settings"
	"fanout/internal/text"
	"fanout/worktree/toolchain"
)

// Propose returns the settings that the project's files suggest.
func (p *Project) Propose() toolchain.Proposal {
	return toolchain.Propose(p.Repo.Dir, func(name string) bool {
		// A tracked file may match an ignore rule too.
		if tracked, _ := p.Repo.Resolve("HEAD:" + name); tracked != "" {
			return false
		}
		ignored, _ := p.Repo.Ignored([]string{name})
		return len(ignored) > 0
	})
}

// inherited returns the settings that a new run starts from, if those are another run's and not the files'. A worker's
// run starts from its own, since the files that it sees are in its worktree, where it may have edited them.
func (p *Project) inherited() (*settings.Settings, error) {
	from, parent := p.Inherit, p.CallingTask()
	if parent != nil {
		from = p.Board[parent.Run]
	}
	if from == nil {
		return nil, nil
	}
	base := from.Settings
	user, err := settings.Load("")
	if err != nil {
		return nil, err
	}
	base.Machines = user.Machines
	if parent != nil {
		base.Approval, base.Reviewer = parent.Approval, cmp.Or(parent.Reviewer, base.Reviewer)
	}
	base.Agents = maps.Clone(base.Agents)
	for name, agent := range base.Agents {
		agent.Env, agent.EnvFrom = agents.StoredEnv(p.HomeOf(from.ID), from.ID, "", name)
		base.Agents[name] = agent
	}
	return &base, nil
}

// Settings layers the user's and the repository's settings under the given ones.
func (p *Project) Settings(above ...settings.Layer) (settings.Settings, error) {
	base, err := p.inherited()
	if err != nil {
		return settings.Settings{}, fault.Input(err)
	}
	if base != nil {
		for _, layer := range above {
			*base = layer.Over(*base)
		}
		base.Anchor(p.Repo.Dir)
		return *base, nil
	}
	chosen, err := settings.LoadLinked(p.Repo.Dir, p.Home.Root, above...)
	if err == nil {
		err = includeWorktreeFiles(&chosen, p.Home.Root)
	}
	return chosen, fault.Input(err)
}

// includeWorktreeFiles adds the patterns of .worktreeinclude to copy.
func includeWorktreeFiles(chosen *settings.Settings, root string) error {
	data, err := os.ReadFile(filepath.Join(root, ".worktreeinclude"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	patterns, decodeErr := text.Decode(data)
	if err := errors.Join(err, decodeErr); err != nil {
		return fmt.Errorf(".worktreeinclude: %w", err)
	}
	var included []string
	for line := range strings.Lines(patterns) {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' {
			included = append(included, line)
		}
	}
	chosen.Copy = append(included, chosen.Copy...)
	return nil
}

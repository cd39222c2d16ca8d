package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Flag is one of a task's keys, as it was given on the command line.
type Flag struct {
	// Name is the flag's, and Key the plan's name for it.
	Name, Key string
	// Value is as a file would have it.
	Value any
}

// Describe sets keys of the plan's only task, which must have been given as a prompt.
func (p *Plan) Describe(flags []Flag) error {
	for _, flag := range flags {
		if p.hasFile {
			return fmt.Errorf("--%s describes one prompt, and cannot go with a plan; set %q on a task of the plan", flag.Name, flag.Key)
		} else if len(p.Tasks) != 1 {
			return fmt.Errorf("--%s describes one task, and there are %d prompts; put the prompt in quotes, or write a plan", flag.Name, len(p.Tasks))
		}
		if err := p.Tasks[0].decodeKey(flag.Key, flag.Value); err != nil {
			return errors.New("--" + flag.Name + ": " + strings.TrimPrefix(err.Error(), flag.Key+": "))
		}
	}
	return nil
}

// IDs lists the ids that the plan itself gives.
func (p *Plan) IDs() (ids []string) {
	for _, task := range p.Tasks {
		if task.spec.ID != "" {
			ids = append(ids, task.spec.ID)
		}
	}
	return ids
}

// ForWholeRun reports whether a setting is one that no task can have of its own.
func ForWholeRun(setting string) bool { return !slices.Contains(overridable, setting) }

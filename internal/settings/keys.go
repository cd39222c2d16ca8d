package settings

import (
	"sync"

	"fanout/internal/settings/document"
)

// Key describes a setting. A setting and its flag share a name.
type Key struct {
	Name, Usage string
	// Bool is set if the flag takes no value, and List if it may be repeated.
	Bool, List bool
}

// Keys lists every setting that has a flag, which is all but the [agents.NAME] tables.
func Keys() []Key {
	var keys []Key
	for _, d := range definitions() {
		keys = append(keys, d.Key)
	}
	return keys
}

// Names lists every key that a settings file may hold.
func Names() []string {
	var names []string
	for _, d := range definitions() {
		names = append(names, d.Name)
	}
	return append(names, agentsKey)
}

// definition ties a key to its field in Settings and to the rule for its values.
type definition struct {
	Key
	number bool
	parse  func(value any) (any, error)
	store  func(s *Settings, parsed any)
	load   func(s *Settings) any
}

var definitions = sync.OnceValue(func() []definition {
	return []definition{
		define("agent", "who works: a preset, one of [agents.NAME], shell or manual (default: the first preset installed)",
			name, func(s *Settings) *string { return &s.Agent }),
		define("model", "the agent's model",
			word, func(s *Settings) *string { return &s.Model }),
		define("effort", "the agent's reasoning effort",
			name, func(s *Settings) *string { return &s.Effort }),
		define("context", "text that every worker of the run is given",
			contextText, func(s *Settings) *string { return &s.Context }),
		define("jobs", "live workers at once (default: 4)",
			between(1, 1000), func(s *Settings) *int { return &s.Jobs }),
		define("target", "the branch where work starts and lands (default: the current one)",
			word, func(s *Settings) *string { return &s.Target }),
		define("isolation", "where a task works: isolated, shared or auto (default: isolated)",
			oneOf(Isolated, Shared, Auto), func(s *Settings) *Isolation { return &s.Isolation }),
		define("approval", "which calls wait for you: smart, manual (every one) or all (none) (default: smart)",
			oneOf(Smart, AskAll, ApproveAll), func(s *Settings) *Approval { return &s.Approval }),
		define("allow", "a further command that smart approval lets through, by its first words",
			commandPrefixes, func(s *Settings) *[]string { return &s.Allow }),
		define("sandbox", "what is confined: auto (the preset agents, and all that runs their code), on (every task) or off (default: auto)",
			oneOf(SandboxAuto, SandboxOn, SandboxOff), func(s *Settings) *Sandbox { return &s.Sandbox }),
		define("writable", "a further path that confined code may write",
			paths, func(s *Settings) *[]string { return &s.Writable }),
		define("expose", "a hidden path, socket or variable that confined code may have",
			paths, func(s *Settings) *[]string { return &s.Expose }),
		define("gate", "a command that must pass on the merged tree before the target moves",
			document.String, func(s *Settings) *string { return &s.Gate }),
		define("gate_timeout", "time for one run of the gate (default: timeout, else 1h)",
			duration, func(s *Settings) *Duration { return &s.GateTimeout }),
		define("strategy", "how a task lands: merge or squash (default: merge)",
			oneOf(Merge, Squash), func(s *Settings) *Strategy { return &s.Strategy }),
		define("review", "leave finished branches for git fanout merge",
			document.Bool, func(s *Settings) *bool { return &s.Review }),
		define("reviewer", "an agent that reads each finished change, and passes it or sends it back",
			name, func(s *Settings) *string { return &s.Reviewer }),
		define("rework", "times a conflict, a failed check or gate, or a reviewer's findings go back to the worker unasked",
			between(0, 100), func(s *Settings) *int { return &s.Rework }),
		define("setup", "a command that prepares each worktree (default: the project's own install)",
			document.Strings, func(s *Settings) *[]string { return &s.Setup }),
		define("teardown", "a command run when a task leaves its worktree",
			document.Strings, func(s *Settings) *[]string { return &s.Teardown }),
		define("copy", "ignored files to copy into each worktree, in gitignore syntax",
			Patterns, func(s *Settings) *[]string { return &s.Copy }),
		define("keep", "caches that survive the reuse of a worktree, in gitignore syntax",
			Patterns, func(s *Settings) *[]string { return &s.Keep }),
		define("worktree_dir", "where worktrees go (default: ~/.local/share/git-fanout)",
			worktreeFolder, func(s *Settings) *string { return &s.WorktreeDir }),
		define("projects_dir", "where gems are looked for (default: ~/Projects)",
			folder, func(s *Settings) *string { return &s.ProjectsDir }),
		define(hostsKey, "hosts to spread the tasks over, separated by commas; local is this machine",
			hostNames, func(s *Settings) *[]string { return &s.Hosts }),
		define("timeout", "time for each task, such as 30m",
			duration, func(s *Settings) *Duration { return &s.Timeout }),
		define("silence", "how long a worker may be silent before it is nudged, then escalated (default: 10m)",
			positiveDuration, func(s *Settings) *Duration { return &s.Silence }),
		define("budget", "dollars that the run may spend",
			dollars, func(s *Settings) *float64 { return &s.Budget }),
		define("notify", "a command run when someone is needed or the run ends",
			document.String, func(s *Settings) *string { return &s.Notify }),
	}
})

func define[T any](name, usage string, parse func(any) (T, error), field func(*Settings) *T) definition {
	d := definition{
		Key:   Key{Name: name, Usage: usage},
		parse: func(value any) (any, error) { return parse(value) },
		store: func(s *Settings, parsed any) { *field(s) = parsed.(T) },
		load:  func(s *Settings) any { return *field(s) },
	}
	switch any(*new(T)).(type) {
	case bool:
		d.Bool = true
	case []string:
		d.List = true
	case int, float64:
		d.number = true
	}
	return d
}

func lookUp(key string) (definition, error) {
	for _, d := range definitions() {
		if d.Name == key {
			return d, nil
		}
	}
	return definition{}, document.UnknownKey(key, Names())
}

// Package settings defines what a user can set, and layers the places where they can set it.
package settings

import (
	"slices"
	"time"
)

// Agents that need no definition and no model.
const (
	Shell  = "shell"
	Manual = "manual"
)

// Approval says which of a worker's calls wait for a person.
type Approval string

// The approval modes.
const (
	AskAll     Approval = "manual"
	Smart      Approval = "smart"
	ApproveAll Approval = "all"
)

// Looser reports whether a lets more through unasked than other does.
func (a Approval) Looser(other Approval) bool {
	strictestFirst := []Approval{AskAll, Smart, ApproveAll}
	return slices.Index(strictestFirst, a) > slices.Index(strictestFirst, other)
}

// Sandbox says which tasks are confined.
type Sandbox string

// The sandbox modes. SandboxAuto confines the preset agents where it can, and SandboxOn every task or none.
const (
	SandboxAuto Sandbox = "auto"
	SandboxOn   Sandbox = "on"
	SandboxOff  Sandbox = "off"
)

// Isolation says where a task works.
type Isolation string

// The isolation modes.
const (
	Isolated Isolation = "isolated"
	Shared   Isolation = "shared"
	Auto     Isolation = "auto"
)

// Strategy says what commit a task lands as.
type Strategy string

// The merge strategies.
const (
	Merge  Strategy = "merge"
	Squash Strategy = "squash"
)

// Protocol is how a custom agent is driven.
type Protocol string

// The protocols of custom agents.
const (
	PTY Protocol = "pty"
	ACP Protocol = "acp"
)

// Settings are a run's settings with every layer applied. They are frozen into the run's record.
type Settings struct {
	Agent       string    `json:"agent,omitempty"`
	Model       string    `json:"model,omitempty"`
	Effort      string    `json:"effort,omitempty"`
	Jobs        int       `json:"jobs"`
	Target      string    `json:"target,omitempty"`
	Isolation   Isolation `json:"isolation"`
	Approval    Approval  `json:"approval"`
	Allow       []string  `json:"allow,omitempty"`
	Sandbox     Sandbox   `json:"sandbox,omitempty"`
	Writable    []string  `json:"writable,omitempty"`
	Expose      []string  `json:"expose,omitempty"`
	Gate        string    `json:"gate,omitempty"`
	GateTimeout Duration  `json:"gate_timeout,omitempty"`
	Strategy    Strategy  `json:"strategy"`
	Review      bool      `json:"review,omitempty"`
	Reviewer    string    `json:"reviewer,omitempty"`
	Context     string    `json:"context,omitempty"`
	Rework      int       `json:"rework,omitempty"`
	Setup       []string  `json:"setup,omitempty"`
	// NoSetup is setup = [], which is not the same as leaving it unset.
	NoSetup     bool             `json:"no_setup,omitempty"`
	Teardown    []string         `json:"teardown,omitempty"`
	Copy        []string         `json:"copy,omitempty"`
	Keep        []string         `json:"keep,omitempty"`
	WorktreeDir string           `json:"worktree_dir"`
	ProjectsDir string           `json:"projects_dir"`
	Timeout     Duration         `json:"timeout,omitempty"`
	Silence     Duration         `json:"silence"`
	Budget      float64          `json:"budget,omitempty"`
	Notify      string           `json:"notify,omitempty"`
	Agents      map[string]Agent `json:"agents,omitempty"`
	// Hosts are those that the run is spread over, and Machines all that the user has defined.
	Hosts    []string        `json:"hosts,omitempty"`
	Machines map[string]Host `json:"machines,omitempty"`
	// LocalJobs is this machine's share of Jobs.
	LocalJobs int `json:"local_jobs,omitempty"`
}

// GuessesSetup reports whether each worktree gets the install that the project's files suggest.
func (s *Settings) GuessesSetup() bool { return len(s.Setup) == 0 && !s.NoSetup }

// Agent is an [agents.NAME] table.
type Agent struct {
	Command []string `json:"command"`
	// Env may hold keys, so it never goes into a record.
	Env map[string]string `json:"-"`
	// EnvFrom says where Env can be had again.
	EnvFrom  EnvSource `json:"-"`
	Protocol Protocol  `json:"protocol,omitempty"`
	// DoneOnExit is done = "exit": a clean exit stands for the report.
	DoneOnExit bool `json:"done_on_exit,omitempty"`
}

// Duration is a length of time, written as "90s" or "1h30m".
type Duration time.Duration

func (d Duration) String() string { return time.Duration(d).String() }

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}

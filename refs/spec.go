package refs

import "fanout/internal/settings"

// Spec is what was asked of a task, with the run's settings filled in.
type Spec struct {
	ID string `json:"id"`
	// Exactly one of Prompt and Command is set.
	Prompt  string `json:"prompt,omitempty"`
	Command string `json:"command,omitempty"`

	After      []string `json:"after,omitempty"`
	Paths      []string `json:"paths,omitempty"`
	Checks     []string `json:"checks,omitempty"`
	Score      string   `json:"score,omitempty"`
	Acceptance []string `json:"acceptance,omitempty"`
	Attach     []string `json:"attach,omitempty"`
	ReadOnly   bool     `json:"read_only,omitempty"`
	Gem        string   `json:"gem,omitempty"`
	Host       string   `json:"host,omitempty"`

	Agent     string             `json:"agent"`
	Model     string             `json:"model,omitempty"`
	Effort    string             `json:"effort,omitempty"`
	Approval  settings.Approval  `json:"approval"`
	Isolation settings.Isolation `json:"isolation"`
	// Sandbox is how firmly the task is confined, and is empty if it is not. The machine that runs it finds the back end.
	Sandbox settings.Sandbox  `json:"sandbox,omitempty"`
	Review  bool              `json:"review,omitempty"`
	Timeout settings.Duration `json:"timeout,omitempty"`
}

package refs

import (
	"cmp"

	"fanout/internal/settings"
)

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
	Sandbox settings.Sandbox `json:"sandbox,omitempty"`
	Review  bool             `json:"review,omitempty"`
	// Reviewer is the agent that reads its change, and ReviewerSandbox how firmly that is confined if the task is not.
	Reviewer        string            `json:"reviewer,omitempty"`
	ReviewerSandbox settings.Sandbox  `json:"reviewer_sandbox,omitempty"`
	Timeout         settings.Duration `json:"timeout,omitempty"`
}

// ForReviewer is what is asked of the task's reviewer, but for its prompt. The task's model goes only with its own agent.
func (s Spec) ForReviewer() Spec {
	reviewer := Spec{
		ID: s.ID, ReadOnly: true, Gem: s.Gem, Host: s.Host, Agent: s.Reviewer,
		Approval: s.Approval, Isolation: settings.Isolated, Sandbox: cmp.Or(s.Sandbox, s.ReviewerSandbox), Timeout: s.Timeout,
	}
	if s.Reviewer == s.Agent {
		reviewer.Model, reviewer.Effort = s.Model, s.Effort
	}
	return reviewer
}

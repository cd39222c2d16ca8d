package orchestrate

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"fanout/agents"
	"fanout/agents/driver"
	"fanout/internal/fault"
	"fanout/internal/settings"
	"fanout/refs"
)

// maxDepth is how far workers that start workers can be from the person.
const maxDepth = 3

// inherited returns the settings that a new run starts from, if those are another run's and not the files'. A worker's
// run starts from its own, since the files that it sees are in its worktree, where it may have edited them.
func (p *Project) inherited() (*settings.Settings, error) {
	from, parent := p.inherit, p.callingTask()
	if parent != nil {
		from = p.board[parent.Run]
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
		base.Approval = parent.Approval
	}
	base.Agents = maps.Clone(base.Agents)
	for name, agent := range base.Agents {
		agent.Env, agent.EnvFrom = agents.StoredEnv(p.Home, from.ID, "", name)
		base.Agents[name] = agent
	}
	return &base, nil
}

// nest bounds a run that a worker starts. It can give its own workers nothing that it has not got itself.
func (p *Project) nest(run *refs.Run) error {
	seats := len(run.Tasks) > 0 && run.Tasks[0].Seat != nil
	parent := p.callingTask()
	if self, inWorker := agents.Self(); parent == nil && inWorker && self.Quest == p.Home.Quest() {
		return fault.Inputf("a worker can start tasks only in the repository that holds its run, %s", self.Home.Root)
	} else if parent == nil {
		return nil
	}
	above := p.board[parent.Run]
	run.Lineage = &refs.Lineage{Parent: parent.Key(), Root: parent.Key(), Depth: 1}
	if above.Lineage != nil {
		run.Lineage.Root, run.Lineage.Depth = above.Lineage.Root, above.Lineage.Depth+1
	}
	isHand := parent.Seat != nil && parent.Seat.Role == refs.Hand
	switch {
	case run.Lineage.Depth > maxDepth:
		return fault.Inputf("workers may start workers only to a depth of %d; do this task yourself", maxDepth)
	case seats:
	case parent.Crowned:
		return fault.Inputf("the crown holds no work; send it to the hand: git fanout send hand TEXT")
	case parent.ReadOnly && !isHand || parent.Arm != nil || parent.Piece != nil:
		return fault.Inputf("task %s is read-only, or part of a swarm or pipeline, so it cannot start workers", parent.ID)
	}
	if run.Settings.Budget != above.Settings.Budget {
		return fault.Inputf("a worker's tasks share its run's budget, and cannot set their own")
	}
	for _, task := range run.Tasks {
		task.Review = task.Review || !seats && (isHand || parent.Review)
	}
	run.Settings.Review = run.Settings.Review || isHand && !seats
	return fault.Input(p.keepApprovals(run, parent))
}

func (p *Project) keepApprovals(run *refs.Run, parent *refs.Task) error {
	own, theirs := &p.board[parent.Run].Settings, &run.Settings
	specs := []refs.Spec{}
	for _, task := range run.Tasks {
		specs = append(specs, task.Spec)
	}
	var commands []string
	if run.Pipeline != nil {
		specs = append(specs, run.Pipeline.Worker)
		for _, stage := range run.Pipeline.Stages {
			commands = append(commands, stage.Command)
		}
	}
	for _, spec := range specs {
		if spec.Approval.Looser(parent.Approval) {
			return fmt.Errorf("approval = %q is looser than the %q of task %s, which starts it", spec.Approval, parent.Approval, parent.ID)
		}
		commands = append(append(commands, spec.Command, spec.Score), spec.Checks...)
	}
	if parent.Approval == settings.AskNone {
		return nil
	}
	if !slices.Equal(theirs.Allow, own.Allow) {
		return fmt.Errorf("allow would loosen the approvals of task %s, which starts it", parent.ID)
	}
	// A worker on a terminal can run anything anyway. For any other, a command in a plan would be a way round its approvals.
	if parent.Session == "" {
		return nil
	}
	for name, agent := range theirs.Agents {
		if known := own.Agents[name]; !reflect.DeepEqual(agent.Command, known.Command) || agent.Protocol != known.Protocol {
			return fmt.Errorf("a worker cannot define the agent %s", name)
		}
	}
	trusted := slices.Concat(parent.Checks, own.Setup, own.Teardown, []string{own.Gate, own.Notify})
	rules := p.standInPolicy(parent.Approval, trusted, own.Allow)
	for _, command := range slices.Concat(commands, theirs.Setup, theirs.Teardown, []string{theirs.Gate, theirs.Notify}) {
		if verdict := rules.Judge(driver.Call{Kind: driver.Execute, Command: command}); command != "" && !verdict.Allow && !slices.Contains(trusted, command) {
			return fmt.Errorf("the command `%s` would need the user's approval (%s); leave it out, or make it a prompt, whose worker can ask", command, verdict.Reason)
		}
	}
	if own.Gate != "" && theirs.Gate != own.Gate {
		return fmt.Errorf("a worker's tasks face its own gate, `%s`", own.Gate)
	}
	return nil
}

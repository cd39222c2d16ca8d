package project

import (
	"fmt"
	"reflect"
	"slices"

	"fanout/agents"
	"fanout/agents/driver"
	"fanout/internal/fault"
	"fanout/internal/settings"
	"fanout/orchestrate/request"
	"fanout/refs"
)

// maxDepth is how far workers that start workers can be from the person.
const maxDepth = 3

// interimAccess decides who may do what, until the engine does.
func (p *Project) interimAccess(asked any) (_ any, err error) {
	id, isWorker := p.Caller()
	skip := false
	guard := func(keys ...refs.Key) {
		for _, key := range keys {
			if task := p.Board.Task(key); task != nil && task.Crowned && (isWorker || p.engine.Caller.Agent) {
				err = ErrCrown
			}
		}
	}
	narrow := func(s *request.Selection) {
		if caller := p.CallingTask(); caller != nil && len(s.Keys) == 0 {
			s.Runs = p.StartedBy(caller)
			skip = len(s.Runs) == 0
		}
	}
	switch r := asked.(type) {
	case request.Submit:
		err = p.nest(r.Run)
	case request.Stop:
		narrow(&r.Selection)
		guard(r.Keys...)
		asked = r
	case request.Resume:
		narrow(&r.Selection)
		guard(r.Keys...)
		if asked = r; isWorker && r.Budget > 0 {
			err = fault.Inputf("a worker (%s) cannot raise a budget; that is for a person", id)
		}
	case request.Merge:
		narrow(&r.Selection)
		asked = r
	case request.Retry:
		guard(r.Keys...)
	case request.Drop:
		guard(r.Keys...)
	case request.Permit:
		guard(r.Task)
		if isWorker && r.Act == request.Decide {
			err = fault.Inputf("a worker (%s) cannot approve or deny; that is for a person", id)
		} else if isWorker && r.Act == request.Say {
			err = fault.Inputf("a worker (%s) speaks for itself, with quest_msg", id)
		}
	}
	// The court's package imports this one, so its requests are known by name.
	switch request.Kind(asked) {
	case "court.Post":
		guard(reflect.ValueOf(asked).FieldByName("Seat").Interface().(refs.Key))
	case "court.Ending":
		if caller := p.CallingTask(); caller != nil && !caller.Crowned {
			err = fault.Inputf("only the user or the crown can end the court")
		}
	}
	if skip {
		return nil, err
	}
	return asked, err
}

// nest bounds a run that a worker starts. It can give its own workers nothing that it has not got itself.
func (p *Project) nest(run *refs.Run) error {
	seats := len(run.Tasks) > 0 && run.Tasks[0].Seat != nil
	parent := p.CallingTask()
	if self, inWorker := agents.Self(); parent == nil && inWorker && self.Quest == p.Home.Quest() {
		return fault.Inputf("a worker can start tasks only in the repository that holds its run, %s", self.Home.Root)
	} else if parent == nil {
		return nil
	}
	above := p.Board[parent.Run]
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
	case parent.ReadOnly && !isHand || parent.Arm != nil || parent.Step != nil:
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
	own, theirs := &p.Board[parent.Run].Settings, &run.Settings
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
	if parent.Approval == settings.ApproveAll {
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
	rules := p.StandInPolicy(parent.Approval, trusted, own.Allow)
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

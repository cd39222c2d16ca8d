package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"fanout/agents/driver"
	"fanout/agents/policy"
	"fanout/agents/preset"
	"fanout/internal/fault"
	"fanout/internal/settings"
	"fanout/orchestrate/request"
	"fanout/refs"
)

const (
	// maxDepth is how far workers that start workers can be from the person.
	maxDepth = 3
	// maxSpawned is how many tasks a worker and its descendants may start in all, or a worker that stays may have unfinished.
	maxSpawned = 100
)

// WorkerOf is the task whose worker makes a call, or nil.
func (e *Engine) WorkerOf(call *Call) *refs.Task {
	if i := slices.IndexFunc(e.open, func(task *refs.Task) bool { return task.ID == call.Worker && task.AttemptOpen }); i >= 0 {
		return e.open[i]
	}
	return nil
}

// Permit decides whether a caller may make a request, of the tasks that it names. Nothing else does.
func (e *Engine) Permit(call *Call, asked any, tasks []*refs.Task) error {
	for _, rule := range e.rules {
		if err := rule.Permit(call, asked, tasks); err != nil {
			return err
		}
	}
	if call.Confined {
		if err := e.permitConfined(call, asked, tasks); err != nil {
			return fault.Input(err)
		}
	}
	switch asked := asked.(type) {
	case request.Submit:
		return fault.Input(e.permitRun(call, asked.Run))
	case request.Join:
		if call.Worker != "" {
			return request.RefuseJoin(call.Worker)
		}
	case request.Resume:
		if call.Worker != "" && asked.Jobs > 0 {
			return fault.Inputf("a worker (%s) cannot change jobs; that is for a person", call.Worker)
		} else if call.Worker != "" && asked.Budget > 0 {
			return fault.Inputf("a worker (%s) cannot raise a budget; that is for a person", call.Worker)
		} else if call.Worker != "" && len(asked.Allow) > 0 {
			return fault.Inputf("a worker (%s) cannot add to allow; that is for a person", call.Worker)
		}
	case request.Permit:
		if call.Worker != "" && asked.Act == request.Decide {
			return fault.Inputf("a worker (%s) cannot approve or deny; that is for a person", call.Worker)
		} else if call.Worker != "" && asked.Act == request.Say {
			return fault.Inputf("a worker (%s) speaks for itself, with quest_msg", call.Worker)
		}
	}
	return nil
}

// descends reports whether a worker has started a run's tasks, at any remove. Resident tasks are nobody's.
func (e *Engine) descends(run *refs.Run, worker *refs.Task) bool {
	for ; run != nil && run.Lineage != nil; run = e.board[run.Lineage.Parent.Run] {
		if run.Lineage.Parent == worker.Key() {
			return !run.Tasks[0].Resident()
		}
	}
	return false
}

// permitRun bounds a run that a worker starts. It can give its own workers nothing that it has not got itself.
func (e *Engine) permitRun(call *Call, run *refs.Run) error {
	parent := e.WorkerOf(call)
	if run.Lineage = nil; parent == nil && call.Guest != "" {
		return fmt.Errorf("a worker can start tasks only in the repository that holds its run, %s", call.Guest)
	} else if parent == nil {
		return nil
	}
	above, residents := e.board[parent.Run], run.Tasks[0].Resident()
	run.Lineage = &refs.Lineage{Parent: parent.Key(), Root: parent.Key(), Depth: 1}
	if above.Lineage != nil {
		run.Lineage.Root, run.Lineage.Depth = above.Lineage.Root, above.Lineage.Depth+1
	}
	switch {
	case run.Lineage.Depth > maxDepth:
		return fmt.Errorf("workers may start workers only to a depth of %d; do this task yourself", maxDepth)
	case !residents && !parent.MayDelegate():
		return fmt.Errorf("task %s is read-only, or part of a swarm or pipeline, so it cannot start workers", parent.ID)
	case run.Settings.Budget != above.Settings.Budget:
		return errors.New("a worker's tasks share its run's budget, and cannot set their own")
	}
	for _, task := range run.Tasks {
		task.Review = task.Review || !residents && parent.Review
	}
	if err := keepReviewer(&above.Settings, parent, run); err != nil {
		return err
	}
	if err := keepSandbox(&above.Settings, run, call.Confined); err != nil {
		return err
	}
	return e.keepApprovals(run, parent, call.Confined)
}

// keepReviewer refuses a run by which a worker's changes would go round its reviewer.
func keepReviewer(own *settings.Settings, parent *refs.Task, run *refs.Run) error {
	reviewer := cmp.Or(parent.Reviewer, own.Reviewer)
	for _, task := range run.Tasks {
		if reviewer == "" || task.ReadOnly || task.Step != nil || task.Resident() {
			continue
		}
		if task.Reviewer != reviewer || !sameProgram(own.Agents[reviewer], run.SettingsOf(task).Agents[reviewer]) {
			return fmt.Errorf("a worker's tasks face its own reviewer, %s, as its run defines that; leave out reviewer", reviewer)
		}
		task.ReviewerSandbox = cmp.Or(task.ReviewerSandbox, parent.ReviewerSandbox)
	}
	return nil
}

func sameProgram(a, b settings.Agent) bool {
	return slices.Equal(a.Command, b.Command) && a.Protocol == b.Protocol
}

// checkSpawned refuses a run if the first worker of its line has started enough.
func (e *Engine) checkSpawned(run *refs.Run) error {
	root := e.root(run)
	if root == nil {
		return nil
	}
	count := root.Spawned
	if root.Stays() {
		count = len(Filter(e.open, func(task *refs.Task) bool { return e.root(e.board[task.Run]) == root }))
	}
	if count+len(run.Tasks) > maxSpawned {
		return fault.Inputf("task %s and its workers may start %d tasks, and have started %d", root.ID, maxSpawned, count)
	}
	return nil
}

func (e *Engine) keepApprovals(run *refs.Run, parent *refs.Task, confined bool) error {
	own, theirs := &e.board[parent.Run].Settings, &run.Settings
	var commands []string
	for _, spec := range run.Specs() {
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
	if !preset.Converses(parent.Agent, e.board[parent.Run].SettingsOf(parent)) {
		return nil
	}
	for name, agent := range theirs.Agents {
		if !sameProgram(agent, own.Agents[name]) {
			return fmt.Errorf("a worker cannot define the agent %s", name)
		}
	}
	trusted := slices.Concat(parent.Checks, own.Setup, own.Teardown, []string{own.Gate, own.Notify})
	rules := policy.StandIn(e.Home, parent.Approval, trusted, own.Allow)
	rules.Confined = confined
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

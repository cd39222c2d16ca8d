package pipeline

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"fanout/internal/disk"
	"fanout/internal/fault"
	"fanout/internal/layout"
	"fanout/internal/settings"
	"fanout/orchestrate/plan"
	"fanout/refs"
)

// All is the item of a step over all items.
const All = "all"

// Flow knows which of a run's steps are due. It is built from the records, and then kept up
// step by step, so that what a step costs does not grow with the run.
type Flow struct {
	Workspace
	run    *refs.Run
	chunks []stored
	// nodes are the stages in order, after one that stands for the chunks.
	nodes []*node
	byID  map[string]*node
}

type node struct {
	refs.Stage
	sources, readers []*node
	// items are all that can come out of it, in order.
	items []string
	// unsettled counts what each item still waits for, and due lists those that wait for nothing.
	unsettled map[string]int
	due       []string
	// settled holds each item that is through: its result, or none if a gate has dropped it.
	settled map[string]*result
}

type result struct {
	path, hash string
	// An agent cannot be relied on to end its last line.
	byAgent bool
}

func (n *node) gathers() bool { return n.Type == refs.Reduce || n.Type == refs.Terminal }

// graph links the stages, with none of their items settled.
func graph(stages []refs.Stage, chunks int) (nodes []*node, byID map[string]*node) {
	input := &node{settled: map[string]*result{}}
	for i := range chunks {
		input.items = append(input.items, itemID(i))
	}
	nodes, byID = []*node{input}, map[string]*node{}
	for _, stage := range stages {
		n := &node{Stage: stage, unsettled: map[string]int{}, settled: map[string]*result{}}
		for _, id := range stage.From {
			if byID[id] != nil {
				n.sources = append(n.sources, byID[id])
			}
		}
		if len(n.sources) == 0 {
			n.sources = []*node{input}
		}
		for _, source := range n.sources {
			source.readers = append(source.readers, n)
			for _, item := range source.items {
				if n.gathers() {
					item = All
				}
				n.unsettled[item]++
				if n.unsettled[item] == 1 {
					n.items = append(n.items, item)
				}
			}
		}
		slices.SortFunc(n.items, compareItems)
		nodes, byID[stage.ID] = append(nodes, n), n
	}
	return nodes, byID
}

func compareItems(a, b string) int {
	if a == All || b == All {
		return strings.Compare(a, b)
	}
	return cmp.Or(len(a)-len(b), strings.Compare(a, b))
}

// CountSteps is the most steps that stages can take over a number of chunks.
func CountSteps(stages []refs.Stage, chunks int) (count int) {
	nodes, _ := graph(stages, chunks)
	for _, n := range nodes[1:] {
		count += len(n.items)
	}
	return count
}

// NewFlow works out where a pipeline's run stands.
func NewFlow(home layout.Home, run *refs.Run) *Flow {
	f := &Flow{Workspace: Workspace{home, run.ID}, run: run}
	f.nodes, f.byID = graph(run.Pipeline.Stages, min(run.Pipeline.Chunks, plan.MaxTasks))
	for _, item := range f.nodes[0].items {
		f.settle(f.nodes[0], item, &result{path: f.chunk(item)})
	}
	return f
}

// TaskOf returns a step's task, if it has been made.
func (f *Flow) TaskOf(stage, item string) *refs.Task { return f.run.Task(f.taskID(stage, item)) }

func (f *Flow) taskID(stage, item string) string { return stage + "-" + item + "-" + f.run.Tag() }

// Last is the task that delivers the results.
func (f *Flow) Last() *refs.Task { return f.TaskOf(string(refs.Deliver), All) }

// Finish takes note that a step is completed.
func (f *Flow) Finish(task *refs.Task) {
	n, piece := f.byID[task.Step.Stage], task.Step
	if n == nil {
		return
	}
	outcome := &result{path: f.Output(piece.Stage, piece.Item), hash: piece.Output, byAgent: n.Prompt != ""}
	if piece.Skipped {
		outcome = nil
	} else if inputs := n.inputs(piece.Item); n.Type == refs.Filter && len(inputs) == 1 {
		outcome = &result{path: inputs[0].path, hash: piece.Output, byAgent: inputs[0].byAgent}
	}
	f.settle(n, piece.Item, outcome)
}

func (f *Flow) settle(n *node, item string, outcome *result) {
	if _, already := n.settled[item]; already {
		return
	}
	n.settled[item] = outcome
	for _, reader := range n.readers {
		next := item
		if reader.gathers() {
			next = All
		}
		reader.unsettled[next]--
		if reader.unsettled[next] > 0 {
			continue
		}
		switch task := f.TaskOf(reader.ID, next); {
		case !reader.gathers() && len(reader.inputs(next)) == 0:
			f.settle(reader, next, nil)
		case task != nil && task.Step != nil && task.Status == refs.Completed:
			f.Finish(task)
		default:
			reader.due = append(reader.due, next)
		}
	}
}

// inputs are the results that a step reads: in item order, and for one item in the order of from.
func (n *node) inputs(item string) (inputs []*result) {
	items := []string{item}
	if n.gathers() {
		items = nil
		for _, source := range n.sources {
			items = append(items, source.items...)
		}
		slices.SortFunc(items, compareItems)
	}
	for _, item := range slices.Compact(items) {
		for _, source := range n.sources {
			if outcome := source.settled[item]; outcome != nil {
				inputs = append(inputs, outcome)
			}
		}
	}
	return inputs
}

// Next makes the task of a step that is due in one of the wanted stages, or returns nil.
// Later stages go first, so that an item moves on as soon as it can.
func (f *Flow) Next(wanted func(stage string) bool) *refs.Task {
	for _, n := range slices.Backward(f.nodes) {
		for ; len(n.due) > 0 && wanted(n.ID); n.due = n.due[1:] {
			if f.TaskOf(n.ID, n.due[0]) == nil {
				return f.NewTask(n.ID, n.due[0])
			}
		}
	}
	return nil
}

// NewTask makes a step's task.
func (f *Flow) NewTask(stage, item string) *refs.Task {
	task := f.run.NewTask(f.Spec(stage, item))
	task.Step = &refs.Step{Stage: stage, Item: item, Deferred: stage == string(refs.Deliver)}
	return task
}

// Spec is that of a step's task. The run's record has the stage's prompt or command, once.
func (f *Flow) Spec(stage, item string) refs.Spec {
	spec := refs.Spec{Agent: settings.Shell, Timeout: f.run.Pipeline.Worker.Timeout}
	if n := f.byID[stage]; n != nil && n.Prompt != "" {
		spec = f.run.Pipeline.Worker
	} else if n != nil && n.Command != "" && f.run.Settings.Sandbox == settings.SandboxOn {
		spec.Sandbox = settings.SandboxOn
	}
	spec.ID, spec.Prompt, spec.Isolation = f.taskID(stage, item), fmt.Sprintf("stage %s, item %s", stage, item), settings.Shared
	return spec
}

// Complete reports whether all the stages are through.
func (f *Flow) Complete() bool {
	return !slices.ContainsFunc(f.nodes, func(n *node) bool { return len(n.settled) < len(n.items) })
}

// Progress is that of the flow's Standing, at a cost that does not grow with the run.
func (f *Flow) Progress() (through, total int) {
	for _, n := range f.nodes[1:] {
		through, total = through+len(n.settled), total+len(n.items)
	}
	return through, total
}

// Stage returns a stage, or an error that names those there are.
func (f *Flow) Stage(id string) (refs.Stage, error) {
	if n := f.byID[id]; n != nil {
		return n.Stage, nil
	}
	return refs.Stage{}, fault.Inputf("there is no stage %q; there are %s", id, strings.Join(slices.Sorted(maps.Keys(f.byID)), ", "))
}

// Ready returns all that it takes to do a step whose input is ready.
func (f *Flow) Ready(stage, item string) (*ReadyStep, error) {
	step := &ReadyStep{Item: item, flow: f, pipeline: *f.run.Pipeline}
	if stage == string(refs.Deliver) {
		step.Stage = refs.Stage{ID: stage, Type: refs.Deliver}
		for _, n := range f.nodes {
			if n.Type == refs.Terminal {
				step.inputs = append(step.inputs, n.settled[All])
			}
		}
		return step, nil
	}
	var err error
	if step.Stage, err = f.Stage(stage); err != nil {
		return nil, err
	}
	n := f.byID[stage]
	waits, known := n.unsettled[item]
	if !known {
		return nil, fault.Inputf("stage %s has no item %q; its items are %s to %s", stage, item, n.items[0], n.items[len(n.items)-1])
	}
	step.inputs = n.inputs(item)
	if waits > 0 || len(step.inputs) == 0 && !n.gathers() {
		return nil, fault.Inputf("stage %s, item %s is not due: its input is not ready, or a gate has dropped it", stage, item)
	}
	if err := f.readManifest(); err != nil {
		return nil, err
	}
	if number, err := strconv.Atoi(item); err == nil {
		step.origin = f.chunks[number-1]
	}
	step.Key = step.key()
	return step, nil
}

func (f *Flow) readManifest() (err error) {
	if f.chunks != nil {
		return nil
	}
	chunks, err := disk.ReadJSON[[]stored](f.path("chunks.json"))
	if err != nil || len(chunks) != len(f.nodes[0].items) {
		return errors.Join(err, fmt.Errorf("the chunks of run %s are not in this clone, or were cleaned away", f.Run))
	}
	for i, chunk := range chunks {
		f.nodes[0].settled[itemID(i)].hash = chunk.Hash
	}
	f.chunks = chunks
	return nil
}

// key is the hash of all that decides a step's result. An item's number is no part
// of that, since an edit early in the input renumbers all that follows.
func (s *ReadyStep) key() string {
	stage := s.Stage
	stage.From, stage.Destination = nil, ""
	facts := []any{stage, s.origin}
	if worker := s.pipeline.Worker; stage.Prompt != "" {
		facts = append(facts, worker.Agent, worker.Model, worker.Effort)
	}
	for _, input := range s.inputs {
		facts = append(facts, input.hash)
	}
	data, _ := json.Marshal(facts)
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

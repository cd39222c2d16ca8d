package plan

import (
	"fmt"
	"slices"
	"strings"

	"fanout/internal/text"
	"fanout/refs"
)

// checkOrder makes sure that every task can start once those before it are done.
func (p *Plan) checkOrder(specs []refs.Spec, world World) error {
	ids := make([]string, len(specs))
	index := make(map[string]int, len(specs))
	for i, spec := range specs {
		ids[i], index[spec.ID] = spec.ID, i
	}
	// Tasks of earlier runs wait for none of these, so they are no part of a cycle.
	edges := make([][]int, len(specs))
	for i, spec := range specs {
		for _, id := range spec.After {
			if id == spec.ID {
				return p.Tasks[i].fault(fmt.Errorf("after: %q depends on itself, which is a cycle", id))
			}
			if j, inPlan := index[id]; inPlan {
				edges[i] = append(edges[i], j)
			} else if exists, _ := world.Earlier(id); !exists {
				others := slices.Delete(ids, i, i+1)
				return p.Tasks[i].fault(fmt.Errorf("after: unknown task %q%s", text.Line(id, maxID+8), text.Suggest(id, others)))
			}
		}
	}
	if cycle := findCycle(edges); cycle != nil {
		return p.Tasks[cycle[0]].fault(fmt.Errorf("dependency cycle: %s", describeCycle(cycle, ids)))
	}
	return nil
}

// findCycle returns a path that ends where it starts, or nil.
func findCycle(edges [][]int) []int {
	var path []int
	onPath, cleared := make([]bool, len(edges)), make([]bool, len(edges))
	var visit func(node int) []int
	visit = func(node int) []int {
		if cleared[node] {
			return nil
		}
		if onPath[node] {
			return append(path[slices.Index(path, node):], node)
		}
		path, onPath[node] = append(path, node), true
		for _, next := range edges[node] {
			if cycle := visit(next); cycle != nil {
				return cycle
			}
		}
		path, cleared[node] = path[:len(path)-1], true
		return nil
	}
	for node := range edges {
		if cycle := visit(node); cycle != nil {
			return cycle
		}
	}
	return nil
}

func describeCycle(cycle []int, ids []string) string {
	const shownAtEachEnd = 10
	names := make([]string, len(cycle))
	for i, node := range cycle {
		names[i] = ids[node]
	}
	if hidden := len(names) - 2*shownAtEachEnd; hidden > 1 {
		names = slices.Replace(names, shownAtEachEnd, shownAtEachEnd+hidden, fmt.Sprintf("(%d more)", hidden))
	}
	return strings.Join(names, " -> ")
}

// NamesOthers reports whether the plan is after a task that is not in it, or takes the id of one of the given tasks.
func (p *Plan) NamesOthers(tasks []*refs.Task) bool {
	own := map[string]bool{}
	for _, task := range p.Tasks {
		own[strings.ToLower(task.spec.ID)] = true
	}
	foreign := func(id string) bool { return !own[strings.ToLower(id)] }
	return slices.ContainsFunc(p.Tasks, func(task Task) bool { return slices.ContainsFunc(task.spec.After, foreign) }) ||
		slices.ContainsFunc(tasks, func(task *refs.Task) bool { return !foreign(task.ID) })
}

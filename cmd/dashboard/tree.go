package dashboard

import (
	"slices"
	"strings"

	"fanout/orchestrate/report"
	"fanout/refs"
)

// maxDepth bounds the indent, or a long chain would leave the screen. Deeper tasks are listed flat.
const maxDepth = 4

// row is a task, with the lines that tie it to the one that it is after.
type row struct {
	task     *report.TaskReport
	branches string
}

// withRows leaves out a pipeline's completed steps, for which its bar stands.
func withRows(found report.Report) []report.TaskReport {
	isPipeline := map[string]bool{}
	for _, run := range found.Runs {
		isPipeline[run.ID] = run.Pipeline != nil
	}
	return slices.DeleteFunc(slices.Clone(found.Tasks), func(task report.TaskReport) bool {
		return isPipeline[task.Run] && task.Status == refs.Completed
	})
}

// tree puts each task beneath the last of its dependencies that is shown.
func tree(tasks []report.TaskReport) []row {
	index := make(map[refs.Key]int, len(tasks))
	for i, task := range tasks {
		index[task.Key()] = i
	}
	children, parents := make([][]int, len(tasks)), make([]int, len(tasks))
	for i, task := range tasks {
		parents[i] = -1
		for _, id := range task.After {
			if dep, ok := index[refs.Key{Run: task.Run, ID: id}]; ok {
				parents[i] = max(parents[i], dep)
			}
		}
		if parent := parents[i]; parent >= 0 {
			children[parent] = append(children[parent], i)
		}
	}
	rows, placed := make([]row, 0, len(tasks)), make([]bool, len(tasks))
	var place func(i int, above []string, own, below string)
	place = func(i int, above []string, own, below string) {
		if placed[i] {
			return
		}
		placed[i] = true
		rows = append(rows, row{&tasks[i], strings.Join(above, "") + own})
		for n, child := range children[i] {
			switch {
			case len(above) == maxDepth:
				place(child, above, below+"… ", below)
			case n < len(children[i])-1:
				place(child, append(above, below), "├ ", "│ ")
			default:
				place(child, append(above, below), "└ ", "  ")
			}
		}
	}
	for i := range tasks {
		if parents[i] < 0 {
			place(i, nil, "", "")
		}
	}
	// Only a fetched record can hold a cycle, and its tasks must show all the same.
	for i := range tasks {
		place(i, nil, "", "")
	}
	return rows
}

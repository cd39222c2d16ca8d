package dashboard

import (
	"strings"

	"fanout/orchestrate"
	"fanout/refs"
)

// maxDepth bounds the indent, or a long chain would leave the screen.
const maxDepth = 4

// row is a task, with the lines that tie it to the one that it is after.
type row struct {
	task     *orchestrate.TaskReport
	branches string
}

// tree puts each task beneath the last of its dependencies that is shown.
func tree(tasks []orchestrate.TaskReport) []row {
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
		placed[i], rows = true, append(rows, row{&tasks[i], strings.Join(above, "") + own})
		if len(above) < maxDepth {
			above = append(above, below)
		}
		for n, child := range children[i] {
			if n < len(children[i])-1 {
				place(child, above, "├ ", "│ ")
			} else {
				place(child, above, "└ ", "  ")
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

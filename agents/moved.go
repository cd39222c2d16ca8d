package agents

import (
	"os"
	"slices"

	"fanout/internal/disk"
	"fanout/internal/layout"
)

// Relocated is the order as it applies where its repository now is, which a supervisor's working directory tells.
func (o Order) Relocated() Order {
	if o.Gone() {
		return o
	}
	return o.at(o.Home.Moved())
}

// at rewrites the order's paths for a repository that was moved or copied to home.
func (o Order) at(home layout.Home) Order {
	if home == o.Home {
		return o
	}
	old := o.Home
	moved := func(path string) string {
		switch {
		case disk.Within(path, old.GitDir):
			return home.GitDir + path[len(old.GitDir):]
		case disk.Within(path, old.Root):
			return home.Root + path[len(old.Root):]
		}
		return path
	}
	o.Origin = o.FirstHome()
	// The processes of a repository that was copied are not the copy's to end.
	if disk.Exists(o.File("order.json")) && !sameFile(old.GitDir, home.GitDir) {
		o.Origin = layout.Home{}
	}
	o.Home = home
	o.Gem = layout.Home{GitDir: moved(o.Gem.GitDir), Root: moved(o.Gem.Root)}
	o.Dir = moved(o.Dir)
	o.Task.Attach = slices.Clone(o.Task.Attach)
	for i, path := range o.Task.Attach {
		o.Task.Attach[i] = moved(path)
	}
	return o
}

func sameFile(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}

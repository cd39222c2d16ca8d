package draft

import (
	"cmp"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"

	"fanout/internal/disk"
	"fanout/internal/fault"
	"fanout/internal/layout"
	"fanout/internal/sandbox"
	"fanout/internal/settings"
	"fanout/orchestrate/project"
	"fanout/refs"
)

// Backend is what confines code on this machine.
type Backend struct {
	// Name is "none" if nothing does, and then Why says why.
	Name       string   `json:"backend"`
	Works      bool     `json:"works"`
	Why        string   `json:"why,omitempty"`
	LeavesOpen []string `json:"leaves_open,omitempty"`
}

// FindBackend probes for the back end that a task gets under a setting.
func FindBackend(mode settings.Sandbox) *Backend {
	found := sandbox.Detect(mode == settings.SandboxOn)
	return &Backend{Name: found.String(), Works: found.Works(), Why: found.Why(), LeavesOpen: found.LeavesOpen()}
}

func (b *Backend) String() string {
	if !b.Works {
		return "none, since " + b.Why
	}
	return b.Name + ", which leaves open: " + strings.Join(b.LeavesOpen, "; ")
}

// Oversee says what will hold the specs' workers, be that a sandbox or approvals, and refuses a run that must be confined and cannot be.
func (d *Draft) Oversee(p *project.Project, specs ...refs.Spec) error {
	confined := slices.DeleteFunc(slices.Clone(specs), func(spec refs.Spec) bool { return spec.Sandbox == "" })
	// A probe from inside a sandbox says nothing of what a supervisor will find.
	if parent := p.CallingTask(); len(confined) > 0 && (parent == nil || parent.Sandbox == "") {
		if err := d.noteBackend(p.Home, confined); err != nil {
			return err
		}
	}
	d.noteUnconfined(specs)
	d.noteUnpoliced(specs)
	return nil
}

// mayRunHere reports whether this machine may be the one to run a spec, and mayTravel whether a host may.
func mayRunHere(spec refs.Spec, hosts []string) bool {
	return !spec.Travels() || spec.Host == settings.Local || spec.Host == "" && (len(hosts) == 0 || slices.Contains(hosts, settings.Local))
}

func (d *Draft) mayTravel(spec refs.Spec) bool {
	return spec.MayTravel(d.Run.Settings.Hosts)
}

// noteBackend names the back end, and all that the settings add to what confined code may do.
func (d *Draft) noteBackend(home layout.Home, confined []refs.Spec) error {
	var parts []string
	if here := slices.DeleteFunc(slices.Clone(confined), func(spec refs.Spec) bool { return !mayRunHere(spec, d.Run.Settings.Hosts) }); len(here) > 0 {
		mode := settings.SandboxAuto
		if slices.ContainsFunc(here, func(spec refs.Spec) bool { return spec.Sandbox == settings.SandboxOn }) {
			mode = settings.SandboxOn
		}
		switch d.Backend = FindBackend(mode); {
		case d.Backend.Works && d.Backend.Name == "Seatbelt":
			parts = append(parts, `Seatbelt, which is untested, and so is used only under sandbox = "on"`)
		case d.Backend.Works:
			parts = append(parts, d.Backend.Name)
		case mode == settings.SandboxOn:
			return fault.Inputf(`sandbox = "on", and no sandbox works here, since %s; %s, or pass --sandbox auto to be asked instead`, d.Backend.Why, BackendRemedy())
		default:
			d.Notices = append(d.Notices, fmt.Sprintf("no sandbox works here, since %s; %s", d.Backend.Why, insteadOfSandbox(here)))
		}
	}
	if slices.ContainsFunc(confined, d.mayTravel) {
		parts = append(parts, "on a host, that host's own")
	}
	if len(parts) == 0 {
		return nil
	}
	for _, name := range gemsOf(confined) {
		gem, isOther := d.Run.Gems[name]
		if !isOther {
			gem = refs.Gem{Home: home, Settings: d.Run.Settings}
		}
		for _, added := range Additions(&gem.Settings, gem.Home.GitDir) {
			if isOther {
				added = "in " + name + ", " + added
			}
			parts = append(parts, added)
		}
	}
	d.Notices = append(d.Notices, "sandbox: "+strings.Join(parts, "; "))
	return nil
}

// BackendRemedy says how to get a back end.
func BackendRemedy() string {
	if runtime.GOOS == "darwin" {
		return `set sandbox = "on" to try Seatbelt, from a shell that is not in a sandbox itself`
	}
	return "install bubblewrap, or use Linux 6.2 or later with Landlock"
}

func insteadOfSandbox(specs []refs.Spec) string {
	if slices.ContainsFunc(specs, func(spec refs.Spec) bool { return spec.Approval == settings.ApproveAll }) {
		return `under approval = "all" nothing is asked either, so a worker can do all that you can`
	}
	return "you will be asked about anything that might leave a worker's worktree"
}

func gemsOf(specs []refs.Spec) []string {
	gems := map[string]bool{}
	for _, spec := range specs {
		gems[spec.Gem] = true
	}
	return slices.Sorted(maps.Keys(gems))
}

// Additions lists writable and expose, if they are set, and marks a path that gives away the repository.
func Additions(chosen *settings.Settings, gitDir string) (lists []string) {
	writable := slices.Clone(chosen.Writable)
	for i, entry := range writable {
		path, _ := settings.ExpandHome(entry)
		path, repository := strings.TrimSuffix(disk.Physical(cmp.Or(path, entry)), "/")+"/", disk.Physical(gitDir)+"/"
		switch {
		case path == "/":
			writable[i] += " (all that you can write, this repository's git directory too)"
		case gitDir == "":
		case strings.HasPrefix(repository, path):
			writable[i] += " (with this repository's git directory: its refs, hooks and config)"
		case strings.HasPrefix(path, repository):
			writable[i] += " (in this repository's git directory)"
		}
	}
	if len(writable) > 0 {
		lists = append(lists, "writable: "+strings.Join(writable, ", "))
	}
	if len(chosen.Expose) > 0 {
		lists = append(lists, "expose: "+strings.Join(chosen.Expose, ", "))
	}
	return lists
}

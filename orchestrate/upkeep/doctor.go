package upkeep

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"fanout/agents/preset"
	"fanout/hooks"
	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/internal/settings"
	"fanout/internal/text"
	"fanout/orchestrate/draft"
	"fanout/orchestrate/project"
	"fanout/orchestrate/report"
	"fanout/refs"
)

// Level says how much a finding matters.
type Level string

// The levels. Only a fault keeps a run from working.
const (
	Fine     Level = "ok"
	Repaired Level = "mended"
	Warning  Level = "warning"
	Fault    Level = "fault"
)

// Finding is the result of one of the doctor's checks.
type Finding struct {
	Check  string `json:"check"`
	Level  Level  `json:"level"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
	// Backend is set by the check of the sandbox.
	Backend *draft.Backend `json:"sandbox,omitempty"`
}

// Diagnosis is all that the doctor found.
type Diagnosis struct {
	Findings []Finding `json:"findings"`
}

// Health is Trouble if any finding is a fault.
func (d Diagnosis) Health() report.Health {
	if slices.ContainsFunc(d.Findings, func(finding Finding) bool { return finding.Level == Fault }) {
		return report.Trouble
	}
	return report.Well
}

// checkup is what the checks look at. Outside a repository it has no project.
type checkup struct {
	*project.Project
	chosen settings.Settings
	// unopened and unread say why the project or the settings are missing.
	unopened, unread error
}

// Doctor checks whether tasks can be run from a folder. It repairs what a power cut left, and changes nothing else.
func Doctor(ctx context.Context, dir string) Diagnosis {
	checked := make(chan []Finding, 1)
	go func() { checked <- examine(ctx, dir) }()
	p, err := project.Open(dir)
	if err != nil {
		return Diagnosis{<-checked}
	}
	defer p.Close()
	p.LeaveFormer()
	repair := lookForDamage(p)
	findings := <-checked
	var damage []Finding
	if repair != nil {
		damage = repair.run()
		// The other checks may have failed because of the damage.
		findings = examine(ctx, dir)
	}
	if len(damage) == 0 {
		damage = []Finding{fine("no damaged object, ref or worktree")}
	}
	for _, finding := range damage {
		finding.Check = "damage"
		findings = append(findings, finding)
	}
	return Diagnosis{findings}
}

// examine makes the checks that only read.
func examine(ctx context.Context, dir string) (findings []Finding) {
	var p checkup
	p.Project, p.unopened = project.Open(dir)
	if p.unopened == nil {
		defer p.Close()
		p.AsRecorded = true
		p.chosen, p.unread = p.Settings()
	} else {
		p.chosen, p.unread = settings.Load(dir)
	}
	inRepository, hasSettings := p.unopened == nil, p.unread == nil
	for _, check := range []struct {
		name    string
		applies bool
		examine func() Finding
	}{
		{"git", true, examineGit},
		{"repository", true, p.examineRepository},
		{"identity", inRepository, p.examineIdentity},
		{"settings", true, p.examineSettings},
		{"agents", hasSettings, p.examineAgents},
		{"versions", hasSettings && slices.ContainsFunc(draft.Agents(&p.chosen), isInstalledPreset), p.examineVersions},
		{"sandbox", hasSettings, p.examineSandbox},
		{"hosts", hasSettings && len(p.chosen.Machines) > 0, func() Finding { return p.examineHosts(ctx) }},
		{"hooks", inRepository, p.examineHooks},
		{"records", inRepository, p.examineRecords},
		{"leftovers", inRepository, p.examineLeftovers},
	} {
		if check.applies {
			finding := check.examine()
			finding.Check = check.name
			findings = append(findings, finding)
		}
	}
	return findings
}

func fine(format string, args ...any) Finding {
	return Finding{Level: Fine, Detail: fmt.Sprintf(format, args...)}
}

// fromError makes a finding of an error. Most of ours end in their own remedy; for any other, otherwise is it.
func fromError(level Level, err error, otherwise string) Finding {
	detail, remedy, found := strings.Cut(err.Error(), "; ")
	if !found {
		remedy = otherwise
	}
	return Finding{Level: level, Detail: detail, Remedy: remedy}
}

func examineGit() Finding {
	if err := git.CheckVersion(); err != nil {
		return fromError(Fault, err, "put git 2.38 or later on your PATH")
	}
	version, _ := git.Version()
	return fine("%s", version)
}

func (p checkup) examineRepository() Finding {
	if p.unopened != nil {
		return fromError(Warning, p.unopened, "run this in a repository that git can read")
	}
	if err := p.Home.MakeRuntime(); err != nil {
		return fromError(Fault, err, "set FANOUT_RUNTIME_DIR to a folder private to you")
	}
	if p.unread != nil || p.Repo.CheckIdentity() != nil {
		return fine("%s", p.Home.Root)
	}
	// A draft creates nothing, and meets all that a run would. The hosts and the sandbox have checks of their own.
	p.chosen.Hosts, p.chosen.Sandbox = nil, settings.SandboxOff
	d, err := draft.FromSpecs(p.Project, p.chosen, []refs.Spec{{ID: "doctor", Command: "true", Agent: settings.Shell, Isolation: settings.Isolated}})
	if err != nil {
		// A detached HEAD passes, but a target in the settings spoils every run.
		level := Warning
		if p.chosen.Target != "" {
			level = Fault
		}
		return fromError(level, err, "name a branch with --target")
	}
	return fine("%s, landing on %s", p.Home.Root, d.Run.Settings.Target)
}

func (p checkup) examineIdentity() Finding {
	if err := p.Repo.CheckIdentity(); err != nil {
		return fromError(Fault, err, "set user.name and user.email with git config")
	}
	return fine("git has a name and an address to commit with")
}

func (p checkup) examineSettings() Finding {
	switch {
	case p.unread != nil:
		return fromError(Fault, p.unread, "mend that file")
	case p.chosen.Gate == "":
		return Finding{Level: Warning, Detail: "there is no gate, so work lands untested", Remedy: "set gate in " + settings.ProjectFile + "; git fanout init proposes one"}
	}
	return fine("the gate is: %s", p.chosen.Gate)
}

func (p checkup) examineAgents() Finding {
	var installed, presets []string
	for _, agent := range draft.Agents(&p.chosen) {
		if agent.Installed && (agent.Kind != draft.BuiltInAgent || agent.Name == p.chosen.Agent) {
			installed = append(installed, agent.Name)
		}
	}
	for _, agent := range preset.All() {
		presets = append(presets, agent.Name)
	}
	switch {
	case p.chosen.Agent != "" && !slices.Contains(installed, p.chosen.Agent):
		return Finding{
			Level: Fault, Detail: fmt.Sprintf("the settings choose agent %q, which is not installed", p.chosen.Agent),
			Remedy: "install it, or choose one that git fanout agents lists as installed",
		}
	case len(installed) == 0:
		return Finding{
			Level: Warning, Detail: "no agent is installed, so only shell tasks can run",
			Remedy: "install one of " + strings.Join(presets, ", ") + ", or define one under [agents.NAME]",
		}
	}
	return fine("installed: %s", strings.Join(installed, ", "))
}

func (p checkup) examineSandbox() Finding {
	if p.chosen.Sandbox == settings.SandboxOff {
		return Finding{Level: Warning, Detail: `sandbox = "off", so nothing is confined`, Remedy: "remove that from your config.toml"}
	}
	var gitDir string
	if p.unopened == nil {
		gitDir = p.Home.GitDir
	}
	backend := draft.FindBackend(p.chosen.Sandbox)
	finding := Finding{Level: Warning, Detail: backend.String(), Remedy: draft.BackendRemedy(), Backend: backend}
	switch {
	case backend.Works:
		finding.Level, finding.Remedy = Fine, ""
		finding.Detail = strings.Join(append([]string{finding.Detail}, draft.Additions(&p.chosen, gitDir)...), ". Also ")
	case p.chosen.Sandbox != settings.SandboxOn:
		finding.Detail += ", so you are asked about anything that might leave a worktree"
	case len(p.chosen.Hosts) == 0 || slices.Contains(p.chosen.Hosts, settings.Local):
		finding.Level = Fault
		finding.Detail += `, so under sandbox = "on" every run is refused`
	}
	return finding
}

// examineHosts finds a fault only if runs are spread over hosts of which none answers. One may well be asleep.
func (p checkup) examineHosts(ctx context.Context) Finding {
	var up, down, details []string
	unreachable := map[string]bool{}
	for _, host := range draft.Hosts(ctx, &p.chosen) {
		if host.Reachable && host.Detail == "" {
			up = append(up, host.Name)
		} else {
			down, details = append(down, host.Name), append(details, host.Detail)
			unreachable[host.Name] = !host.Reachable
		}
	}
	if len(down) == 0 {
		return fine("reachable: %s", strings.Join(up, ", "))
	}
	finding := fromError(Warning, errors.New(details[0]), "git fanout hosts")
	if len(down) > 1 {
		finding.Detail += "; also unable to take work: " + strings.Join(down[1:], ", ")
	}
	if len(p.chosen.Hosts) > 0 && !slices.ContainsFunc(p.chosen.Hosts, func(name string) bool { return !unreachable[name] }) {
		finding.Level = Fault
	}
	return finding
}

func (p checkup) examineHooks() Finding {
	site, err := hookSite(p.Project)
	switch {
	case err != nil:
		return fromError(Fault, err, "mend git's configuration")
	case hooks.Installed(site):
		return fine("installed in %s", site.Dir)
	case !disk.Exists(p.Home.Active()) && !site.Custom && !hookInTheWay(site):
		return fine("added while a task is unfinished")
	}
	return Finding{Level: Warning, Detail: "not installed, so a commit by hand is noticed only at the next command", Remedy: "git fanout hooks install"}
}

// hookInTheWay reports whether there is a hook already where a run would add one of ours.
func hookInTheWay(site hooks.Site) bool {
	present, _ := os.ReadDir(site.Dir)
	return slices.ContainsFunc(present, func(hook os.DirEntry) bool { return hooks.Known(hook.Name()) })
}

func (p checkup) examineRecords() Finding {
	const remedy = "if a newer git fanout wrote it, upgrade; else delete that run's ref under refs/fanout/runs with: git update-ref -d"
	found, err := report.Status{}.Do(context.Background(), p.Project)
	if err != nil {
		return Finding{Level: Fault, Detail: err.Error(), Remedy: remedy}
	}
	if len(found.Damage) > 0 {
		return Finding{Level: Fault, Detail: found.Damage[0], Remedy: remedy}
	}
	if stuck := slices.DeleteFunc(found.Tasks, func(task report.TaskReport) bool { return task.Next == "" }); len(stuck) > 0 {
		return Finding{Level: Warning, Detail: "nothing moves in " + text.Count(len(stuck), "task") + " until you act", Remedy: "git fanout status"}
	}
	return fine("%s, none stuck", text.Count(len(found.Runs), "current run"))
}

func (p checkup) examineLeftovers() Finding {
	// Idle worktrees are kept on purpose, for the next run.
	const tolerable = 1 << 30
	cleaning, err := Clean{DryRun: true}.Do(context.Background(), p.Project)
	if err != nil {
		return fromError(Warning, err, "git fanout clean --dry-run")
	}
	var unremovable []string
	for _, kept := range cleaning.Kept {
		if kept.Kind == LeftRetired || kept.Kind == LeftAside && kept.Bytes > tolerable {
			unremovable = append(unremovable, kept.Path)
		}
	}
	if len(unremovable) > 0 {
		return Finding{Level: Warning, Detail: "clean leaves " + text.List(unremovable), Remedy: "git fanout clean --dry-run says how to remove each"}
	}
	if orphans := p.OwnPool().Orphans(); len(orphans) > 0 {
		return Finding{
			Level: Warning, Detail: "the worktrees in " + text.List(orphans) + " belong to a repository that was deleted or moved",
			Remedy: "if it was deleted, and you want nothing that is in them: rm -rf " + text.Quote(orphans[0]),
		}
	}
	if len(cleaning.Removed) == 0 {
		return fine("none")
	}
	var size int64
	for _, leftover := range cleaning.Removed {
		size += leftover.Bytes
	}
	finding := fine("%s in idle worktrees and what finished tasks left", humanize.Bytes(uint64(max(size, 0))))
	finding.Remedy = "git fanout clean"
	if size > tolerable {
		finding.Level = Warning
	}
	return finding
}

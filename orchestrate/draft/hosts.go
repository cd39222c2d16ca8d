package draft

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"fanout/agents/preset"
	"fanout/agents/remote"
	"fanout/internal/disk"
	"fanout/internal/fault"
	"fanout/internal/proc"
	"fanout/internal/settings"
	"fanout/internal/text"
	"fanout/orchestrate/project"
	"fanout/refs"
)

// HostInfo says whether a host can take work.
type HostInfo struct {
	Name      string `json:"name"`
	Kind      string `json:"kind"`
	Jobs      int    `json:"jobs"`
	Reachable bool   `json:"reachable"`
	// Agents are the presets and custom agents that are installed there, and Missing those that are not.
	Agents  []string `json:"agents"`
	Missing []string `json:"missing_agents"`
	// Detail says why it cannot take work, or none for the agent that tasks get by default, and the remedy.
	Detail string `json:"detail,omitempty"`
}

// Hosts asks the named hosts, or all, whether they can take work.
func Hosts(ctx context.Context, chosen *settings.Settings, names ...string) []HostInfo {
	if len(names) == 0 {
		names = slices.Sorted(maps.Keys(chosen.Machines))
	}
	infos := make([]HostInfo, len(names))
	var probes sync.WaitGroup
	for i, name := range names {
		probes.Go(func() { infos[i] = probe(ctx, chosen, name) })
	}
	probes.Wait()
	usual := usualAgent(chosen)
	for i, info := range infos {
		if slices.Contains(info.Missing, usual) {
			infos[i].Detail = info.lacks(usual)
		}
	}
	return infos
}

func probe(ctx context.Context, chosen *settings.Settings, name string) HostInfo {
	host := chosen.Machines[name]
	info := HostInfo{Name: name, Kind: host.Kind(), Jobs: host.Jobs, Agents: []string{}, Missing: []string{}}
	programs := map[string]string{}
	for _, agent := range preset.All() {
		programs[agent.Name] = agent.Program
	}
	for name, agent := range chosen.Agents {
		programs[name] = agent.Command[0]
	}
	missing, err := remote.Host{Name: name, Access: host.Access}.Probe(ctx, slices.Collect(maps.Values(programs)))
	if info.Reachable = err == nil; err != nil {
		info.Detail = err.Error()
		return info
	}
	for _, agent := range slices.Sorted(maps.Keys(programs)) {
		if slices.Contains(missing, programs[agent]) {
			info.Missing = append(info.Missing, agent)
		} else {
			info.Agents = append(info.Agents, agent)
		}
	}
	return info
}

// usualAgent is the agent of a task that names none.
func usualAgent(chosen *settings.Settings) string {
	for _, agent := range Agents(chosen) {
		if chosen.Agent == "" && agent.Kind == PresetAgent && agent.Installed {
			return agent.Name
		}
	}
	return chosen.Agent
}

func (h HostInfo) lacks(agent string) string {
	where := "there"
	if h.Kind == "slurm" {
		where = "where its jobs are submitted, though its nodes may differ"
	}
	return fmt.Sprintf("host %s lacks the agent %s, whose program is not on the PATH %s; install it, or choose another agent", h.Name, agent, where)
}

func checkHost(chosen *settings.Settings, name string) error {
	if _, known := chosen.Machines[name]; known || name == settings.Local {
		return nil
	}
	hint := text.Suggest(name, slices.Collect(maps.Keys(chosen.Machines)))
	return fault.Inputf("unknown host %q%s", name, cmp.Or(hint, fmt.Sprintf("; define [hosts.%s] in %s/config.toml", name, settings.UserDir())))
}

// WakeHost runs a host's wake command, and waits until the host answers or ctx ends.
func WakeHost(ctx context.Context, chosen *settings.Settings, name string) (HostInfo, error) {
	if err := checkHost(chosen, name); err != nil {
		return HostInfo{}, err
	}
	wake := chosen.Machines[name].Wake
	if wake == "" {
		return HostInfo{}, fault.Inputf("host %s has no wake command; set wake in [hosts.%[1]s]", name)
	}
	shell := proc.Shell{Owner: proc.Owner("wake-" + name), Dir: ".", Env: os.Environ(), Output: os.Stderr}
	if err := shell.Run(ctx, wake); err != nil {
		return HostInfo{}, fmt.Errorf("the wake command of host %s failed: %w", name, err)
	}
	var last string
	for pause := 100 * time.Millisecond; ctx.Err() == nil; pause = min(2*pause, 3*time.Second) {
		info := Hosts(ctx, chosen, name)[0]
		if info.Reachable {
			return info, nil
		} else if ctx.Err() == nil {
			last = info.Detail
		}
		time.Sleep(pause)
	}
	return HostInfo{}, fmt.Errorf("host %s did not answer in time: %s", name, last)
}

// saveHosts freezes how a run's hosts are reached, outside its records.
func saveHosts(p *project.Project, run *refs.Run) error {
	hosts := map[string]remote.Host{}
	for name, host := range run.Settings.Machines {
		hosts[name] = remote.Host{Name: name, Access: host.Access}
	}
	if len(hosts) == 0 {
		return nil
	}
	return disk.WriteJSON(remote.HostsFile(p.Home, run.ID), hosts)
}

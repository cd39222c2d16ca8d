package draft

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"fanout/agents/remote"
	"fanout/internal/disk"
	"fanout/internal/fault"
	"fanout/internal/settings"
	"fanout/orchestrate/project"
	"fanout/refs"
)

// checkPinned checks the hosts that a run's tasks name.
func checkPinned(run *refs.Run) error {
	chosen := &run.Settings
	for _, task := range run.Tasks {
		task.Host = strings.ToLower(task.Host)
		if err := checkHost(chosen, cmp.Or(task.Host, settings.Local)); err != nil {
			return fmt.Errorf("task %s: %w", task.ID, err)
		}
		if task.Host != "" && task.Host != settings.Local && !task.Travels() {
			return fault.Inputf("task %s is a person's or works in the checkout, so it cannot run on host %s", task.ID, task.Host)
		}
	}
	return nil
}

// checkHosts checks the hosts that a run names. One of several that does not answer, or lacks an agent, is left
// out, since it would otherwise take task after task and fail each at once.
func checkHosts(d *Draft) error {
	if err := checkPinned(d.Run); err != nil {
		return err
	}
	chosen := &d.Run.Settings
	for _, name := range chosen.Hosts {
		if err := checkHost(chosen, name); err != nil {
			return err
		}
	}
	needed := agentsByHost(d.Run)
	asked := slices.Concat(chosen.Hosts, slices.Collect(maps.Keys(needed)))
	asked = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(asked))), func(name string) bool { return name == "" || name == settings.Local })
	if len(asked) == 0 {
		return nil
	}
	var failures []error
	for _, info := range Hosts(context.Background(), chosen, asked...) {
		if err := d.checkAgentsOn(info, needed[info.Name]); err != nil {
			return err
		}
		if !slices.Contains(chosen.Hosts, info.Name) {
			continue
		}
		unfit := errors.New(info.Detail)
		if info.Reachable {
			unfit = d.checkAgentsOn(info, needed[""])
		}
		if unfit != nil {
			chosen.Hosts = slices.DeleteFunc(slices.Clone(chosen.Hosts), func(name string) bool { return name == info.Name })
			d.Notices = append(d.Notices, "left out: "+unfit.Error())
			failures = append(failures, unfit)
		}
	}
	if len(chosen.Hosts) == 0 {
		return errors.Join(failures...)
	}
	return nil
}

// agentsByHost lists the agents that the tasks which are pinned to each host need. Under "" are those of tasks that may go to any.
func agentsByHost(run *refs.Run) map[string][]string {
	needed := map[string][]string{}
	for _, spec := range run.Specs() {
		// Another gem may define an agent in its own way.
		if spec.Travels() && spec.Agent != "" && spec.Agent != settings.Shell && spec.Gem == "" && !slices.Contains(needed[spec.Host], spec.Agent) {
			needed[spec.Host] = append(needed[spec.Host], spec.Agent)
		}
	}
	return needed
}

// checkAgentsOn refuses a host that lacks a preset. It only says so of a custom agent, which setup may install, and of a cluster.
func (d *Draft) checkAgentsOn(host HostInfo, agents []string) error {
	for _, agent := range agents {
		if !slices.Contains(host.Missing, agent) {
			continue
		}
		if _, custom := d.Run.Settings.Agents[agent]; !custom && host.Kind != "slurm" {
			return fault.Inputf("%s", host.lacks(agent))
		}
		d.Notices = append(d.Notices, host.lacks(agent))
	}
	return nil
}

// checkJoinedHosts refuses joining tasks that may go to a host which lacks their agent. The run's hosts cannot be left out now.
func (d *Draft) checkJoinedHosts(p *project.Project) error {
	chosen, needed := d.Run.Settings, agentsByHost(d.Run)
	frozen, _ := disk.ReadJSON[map[string]remote.Host](remote.HostsFile(p.Home, d.Run.ID))
	chosen.Machines = map[string]settings.Host{}
	for name, host := range frozen {
		if slices.Contains(chosen.Hosts, name) {
			needed[name] = append(needed[name], needed[""]...)
		}
		if len(needed[name]) > 0 {
			chosen.Machines[name] = settings.Host{Access: host.Access}
		}
	}
	for _, info := range Hosts(context.Background(), &chosen) {
		if err := d.checkAgentsOn(info, needed[info.Name]); err != nil {
			return err
		}
	}
	return nil
}

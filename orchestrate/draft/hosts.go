package draft

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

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
	// Detail says why it cannot, and the remedy.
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
		host := chosen.Machines[name]
		infos[i] = HostInfo{Name: name, Kind: host.Kind(), Jobs: host.Jobs, Reachable: true}
		probes.Go(func() {
			if err := (remote.Host{Name: name, Access: host.Access}).Probe(ctx); err != nil {
				infos[i].Reachable, infos[i].Detail = false, err.Error()
			}
		})
	}
	probes.Wait()
	return infos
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

// checkHosts checks the hosts that a run names. One of several that does not answer is left
// out, since it would otherwise take task after task and fail each at once.
func checkHosts(d *Draft) error {
	if err := checkPinned(d.Run); err != nil {
		return err
	}
	chosen := &d.Run.Settings
	var remotes []string
	for _, name := range chosen.Hosts {
		if err := checkHost(chosen, name); err != nil {
			return err
		} else if name != settings.Local {
			remotes = append(remotes, name)
		}
	}
	if len(remotes) == 0 {
		return nil
	}
	var failures []error
	for _, info := range Hosts(context.Background(), chosen, remotes...) {
		if !info.Reachable {
			chosen.Hosts = slices.DeleteFunc(slices.Clone(chosen.Hosts), func(name string) bool { return name == info.Name })
			d.Notices = append(d.Notices, "left out: "+info.Detail)
			failures = append(failures, errors.New(info.Detail))
		}
	}
	if len(chosen.Hosts) == 0 {
		return errors.Join(failures...)
	}
	return nil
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

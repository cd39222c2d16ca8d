package settings

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"fanout/internal/settings/document"
)

// Local is this machine's name among hosts.
const Local = "local"

// hostsKey is both the tables that define hosts and the list of those to spread a run over.
const hostsKey = "hosts"

// Host is a [hosts.NAME] table: another place to run workers.
type Host struct {
	Jobs int `json:"jobs"`
	// Access stays out of the records, which can be pushed.
	Access `json:"-"`
}

// Access says how a host is reached.
type Access struct {
	// SSH is the arguments of ssh, ending in the destination. Command is any other prefix that gives us stdio.
	SSH     []string `json:"ssh,omitempty"`
	Command []string `json:"command,omitempty"`
	// Slurm says that each worker is a job of the cluster there, submitted with the options Batch.
	Slurm bool     `json:"slurm,omitempty"`
	Batch []string `json:"batch,omitempty"`

	// Binary is this program there, and Dir where it keeps repositories.
	Binary string `json:"binary"`
	Dir    string `json:"dir"`
	// Env names the variables whose values are sent.
	Env  []string `json:"env,omitempty"`
	Wake string   `json:"wake,omitempty"`
	// Patience is how long a host may be out of reach before its tasks are stopped.
	Patience Duration `json:"patience"`
}

// Kind is "slurm", "ssh" or "command".
func (a Access) Kind() string {
	if a.Slurm {
		return "slurm"
	} else if len(a.SSH) > 0 {
		return "ssh"
	}
	return "command"
}

func hostNames(value any) ([]string, error) {
	lists, err := document.Strings(value)
	return strings.FieldsFunc(strings.ToLower(strings.Join(lists, ",")), func(r rune) bool { return r == ',' || r == ' ' }), err
}

func parseHosts(table document.Table) (map[string]Host, error) {
	hosts := map[string]Host{}
	for _, field := range table.Fields {
		name := strings.ToLower(field.Name)
		host, err := parseHost(field.Value)
		if err == nil && (name == Local || strings.ContainsAny(name, ", ")) {
			err = fmt.Errorf("a host's name has no comma or space, and is not %q", Local)
		}
		if err != nil {
			return nil, document.Under(hostsKey+"."+field.Name, err)
		}
		hosts[name] = host
	}
	return hosts, nil
}

func parseHost(value any) (Host, error) {
	host := Host{Jobs: defaults().Jobs, Access: Access{Binary: "git-fanout", Dir: "~/.cache/git-fanout", Patience: Duration(2 * time.Minute)}}
	table, ok := value.(document.Table)
	if !ok {
		return host, document.Mismatch("a table", value)
	}
	err := table.Read(document.Keys{
		"jobs": document.Into(&host.Jobs, between(1, 1000)), "ssh": document.Into(&host.SSH, document.Strings),
		"command": document.Into(&host.Command, arguments), "binary": document.Into(&host.Binary, document.Text),
		"dir": document.Into(&host.Dir, document.Text), "env": document.Into(&host.Env, document.Strings),
		"wake": document.Into(&host.Wake, document.Text), "patience": document.Into(&host.Patience, positiveDuration),
		"slurm": func(value any) (err error) {
			if host.Slurm, err = document.Bool(value); err != nil {
				host.Slurm = true
				host.Batch, err = document.Strings(value)
			}
			return err
		},
	}, nil, nil)
	if err == nil && (len(host.SSH) > 0 && len(host.Command) > 0 || len(host.SSH)+len(host.Command) == 0 && !host.Slurm) {
		err = errors.New("give it one of ssh and command, or slurm, which may go with either")
	}
	return host, err
}

// spread gives a run that is spread over hosts, and sets no jobs, as many as they take together.
func (s *Settings) spread() {
	s.LocalJobs, s.Jobs = s.Jobs, 0
	for _, host := range slices.Compact(slices.Sorted(slices.Values(s.Hosts))) {
		s.Jobs += s.Capacity(host)
	}
}

// SetJobs changes the number of live workers. Where the run is spread, this machine takes what the other hosts cannot.
func (s *Settings) SetJobs(jobs int) {
	if s.Jobs = jobs; s.LocalJobs == 0 {
		return
	}
	for _, host := range slices.Compact(slices.Sorted(slices.Values(s.Hosts))) {
		if host != Local {
			jobs -= s.Capacity(host)
		}
	}
	s.LocalJobs = max(s.LocalJobs, jobs)
}

// Capacity is how many workers a host takes at once.
func (s *Settings) Capacity(host string) int {
	if host == Local {
		return cmp.Or(s.LocalJobs, s.Jobs)
	}
	return s.Machines[host].Jobs
}

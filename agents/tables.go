package agents

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"

	"fanout/internal/disk"
	"fanout/internal/layout"
	"fanout/internal/settings"
	"fanout/refs"
)

// The env table of a custom agent may hold keys, so its values last only as long as the run's environment.
// What stays on disk is where they came from, for a run that is taken up later.

// byAgent holds something of each of a run's custom agents, by gem and by name.
type byAgent[T any] map[string]map[string]T

// EnvTables holds the values.
type EnvTables byAgent[map[string]string]

// tablesVar carries them to a supervisor.
const tablesVar = "FANOUT_ENV_TABLES"

func collect[T any](run *refs.Run, of func(settings.Agent) T) byAgent[T] {
	defined := map[string]map[string]settings.Agent{"": run.Settings.Agents}
	for name, gem := range run.Gems {
		defined[name] = gem.Settings.Agents
	}
	all := byAgent[T]{}
	for gem, agents := range defined {
		all[gem] = map[string]T{}
		for name, agent := range agents {
			all[gem][name] = of(agent)
		}
	}
	return all
}

// TablesOf returns the env tables of a run that has just been drafted.
func TablesOf(run *refs.Run) EnvTables {
	return EnvTables(collect(run, func(agent settings.Agent) map[string]string { return agent.Env }))
}

// Inherit fills the tables that a worker's run lacks from those of its own.
func (t EnvTables) Inherit(parent EnvTables) {
	for agent, table := range t[""] {
		if table == nil {
			t[""][agent] = parent[""][agent]
		}
	}
}

// Var is the environment entry by which a supervisor gets the tables.
func (t EnvTables) Var() string {
	data, _ := json.Marshal(t)
	return tablesVar + "=" + string(data)
}

// TakeTables returns the tables that this process was given, and keeps them from its children.
func TakeTables() (tables EnvTables) {
	_ = json.Unmarshal([]byte(os.Getenv(tablesVar)), &tables)
	_ = os.Unsetenv(tablesVar)
	return tables
}

func sourcesFile(home layout.Home, run string) string { return home.Run(run, "env-sources.json") }

// StoredTablesFile holds the values themselves, for a run that was begun by a release which kept them.
func StoredTablesFile(home layout.Home, run string) string { return home.Run(run, "agent-env.json") }

// SaveEnvSources notes where a run's env tables came from.
func SaveEnvSources(home layout.Home, run *refs.Run) error {
	return disk.WriteJSON(sourcesFile(home, run.ID), collect(run, func(agent settings.Agent) settings.EnvSource { return agent.EnvFrom }))
}

// StoredEnv returns what the disk has of an agent's env table.
func StoredEnv(home layout.Home, run, gem, agent string) (map[string]string, settings.EnvSource) {
	sources, _ := disk.ReadJSON[byAgent[settings.EnvSource]](sourcesFile(home, run))
	tables, _ := disk.ReadJSON[EnvTables](StoredTablesFile(home, run))
	return tables[gem][agent], sources[gem][agent]
}

// AgentEnv returns the entries of the env table of the order's agent. Any that the supervisor
// was not given comes from the file that defined it, or else from the run's environment.
func (o Order) AgentEnv(given EnvTables) (entries []string, err error) {
	table := map[string]string{}
	stored, source := StoredEnv(o.Home, o.Key.Run, o.Task.Gem, o.Task.Agent)
	maps.Copy(table, stored)
	maps.Copy(table, given[o.Task.Gem][o.Task.Agent])
	if len(table) == 0 && len(source.Names) > 0 {
		reread := source.Read(o.Task.Agent)
		for _, name := range source.Names {
			value, found := reread[name]
			if !found {
				value, found = os.LookupEnv(name)
			}
			if !found {
				return nil, fmt.Errorf("agent %s needs %s from its env table, which we do not keep on disk; export it, and retry", o.Task.Agent, name)
			}
			table[name] = value
		}
	}
	for name, value := range table {
		entries = append(entries, name+"="+value)
	}
	return entries, nil
}

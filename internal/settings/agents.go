package settings

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fanout/internal/settings/document"
	"fanout/internal/text"
)

const agentsKey = "agents"

func parseAgents(value any) (map[string]Agent, error) {
	tables, ok := value.(document.Table)
	if !ok {
		return nil, document.Under(agentsKey, document.Mismatch("tables written as [agents.NAME]", value))
	}
	agents := map[string]Agent{}
	for _, field := range tables.Fields {
		agentName, err := name(field.Name)
		_, repeated := agents[agentName]
		switch {
		case err != nil:
		case agentName == "", agentName == Shell, agentName == Manual:
			err = fmt.Errorf("the name %q is reserved; choose another", agentName)
		case repeated:
			err = errors.New("is defined twice; letter case makes no difference")
		default:
			agents[agentName], err = parseAgent(field.Value)
		}
		if err != nil {
			return nil, document.At(field.Place, err, "agents."+text.Line(field.Name, 80))
		}
	}
	return agents, nil
}

func parseAgent(value any) (Agent, error) {
	table, ok := value.(document.Table)
	if !ok {
		return Agent{}, document.Mismatch("a table with a command", value)
	}
	agent := Agent{Protocol: PTY}
	err := table.Each(func(key string, value any) (err error) {
		switch key {
		case "command":
			agent.Command, err = arguments(value)
		case "env":
			agent.Env, err = environment(value)
			agent.EnvFrom = EnvSource{File: regularFile(table.Place.File), Names: slices.Sorted(maps.Keys(agent.Env))}
		case "protocol":
			agent.Protocol, err = document.Choice(value, PTY, ACP)
		case "done":
			var done string
			done, err = document.Choice(value, "report", "exit")
			agent.DoneOnExit = done == "exit"
		default:
			return document.UnknownKey(key, []string{"command", "env", "protocol", "done"})
		}
		return document.Under(key, err)
	})
	if err == nil && (len(agent.Command) == 0 || agent.Command[0] == "") {
		err = errors.New(`needs a command, such as ["my-agent", "{prompt}"]`)
	}
	return agent, err
}

// EnvSource names the variables of an agent's env table, and the file that holds them, if one does.
type EnvSource struct {
	File  string   `json:"file,omitempty"`
	Names []string `json:"names,omitempty"`
}

// Read returns the table of an agent as the file has it now, which may be not at all.
func (s EnvSource) Read(agent string) (env map[string]string) {
	if s.File == "" {
		return nil
	}
	table, _ := document.ReadTable(s.File, ".toml")
	for _, field := range table.Fields {
		if document.Fold(field.Name) == agentsKey {
			agents, _ := parseAgents(field.Value)
			env = agents[agent].Env
		}
	}
	return env
}

// regularFile is the full path of a file that can be read again, or "".
func regularFile(name string) string {
	path, _ := filepath.Abs(name)
	path, _ = filepath.EvalSymlinks(path)
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	return path
}

// arguments takes no lone string: splitting one would make a shell of us.
func arguments(value any) ([]string, error) {
	items, ok := value.([]any)
	if !ok {
		return nil, document.Mismatch(`a list of arguments, such as ["my-agent", "{prompt}"]`, value)
	}
	args := make([]string, len(items))
	for i, item := range items {
		var err error
		if args[i], err = document.String(item); err != nil {
			return nil, fmt.Errorf("item %d %w", i+1, err)
		}
	}
	return args, nil
}

// environment never quotes a value in an error, since it may be a key.
func environment(value any) (map[string]string, error) {
	table, ok := value.(document.Table)
	if !ok {
		return nil, errors.New(`must be a table, such as { NAME = "value" }`)
	}
	env := map[string]string{}
	for _, field := range table.Fields {
		if field.Name == "" || strings.ContainsAny(field.Name, "=\x00") {
			return nil, errors.New(`a variable's name cannot be empty or hold "="`)
		}
		s, err := document.String(field.Value)
		if err != nil {
			return nil, fmt.Errorf("%q must be a string in quotes, with no NUL byte", field.Name)
		}
		env[field.Name] = s
	}
	return env, nil
}

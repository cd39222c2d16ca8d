package upkeep

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"fanout/agents/preset"
	"fanout/orchestrate/draft"
)

func isInstalledPreset(agent draft.AgentInfo) bool {
	return agent.Kind == draft.PresetAgent && agent.Installed
}

// examineVersions finds a fault only in an agent that a run would choose by itself.
func (p checkup) examineVersions() Finding {
	installed := slices.DeleteFunc(draft.WithVersions(draft.Agents(&p.chosen)), func(agent draft.AgentInfo) bool { return !isInstalledPreset(agent) })
	finding := Finding{Level: Fine}
	var details, remedies []string
	for _, agent := range installed {
		one := examineVersion(agent)
		details = append(details, one.Detail)
		if one.Level == Fine {
			continue
		}
		remedies = append(remedies, one.Remedy)
		isChosen := agent.Name == cmp.Or(p.chosen.Agent, installed[0].Name) || agent.Name == p.chosen.Reviewer
		if one.Level == Fault && isChosen {
			finding.Level = Fault
		} else if finding.Level == Fine {
			finding.Level = Warning
		}
	}
	finding.Detail, finding.Remedy = strings.Join(details, "; "), strings.Join(remedies, "; ")
	return finding
}

func examineVersion(agent draft.AgentInfo) Finding {
	known, _ := preset.Find(agent.Name)
	switch agent.Support {
	case preset.Unsupported:
		return fromError(Fault, known.Refuse(agent.Version), "")
	case preset.Unknown:
		return Finding{
			Level: Warning, Detail: agent.Name + " does not tell its version",
			Remedy: fmt.Sprintf("have %s pass --version on; we tested %s", agent.Path, known.TestedVersions()),
		}
	case preset.Untested:
		return fine("%s %s, which is newer than we tested (%s)", agent.Name, agent.Version, known.TestedVersions())
	}
	return fine("%s %s", agent.Name, agent.Version)
}

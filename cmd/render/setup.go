package render

import (
	"strings"

	"fanout/cmd/skill"
	"fanout/orchestrate/upkeep"
)

// Proposal writes what init did about the project's settings.
func (p *Page) Proposal(proposal upkeep.Proposal) {
	if !proposal.Created {
		p.Line("%s exists, and is left as it is", proposal.File)
		return
	}
	p.Line("wrote %s; look it over, and commit it", proposal.File)
	if proposal.Gate == "" {
		p.field("gate", "no tests were found; set one, or work lands untested")
	}
	p.field("gate", proposal.Gate)
	p.field("setup", strings.Join(proposal.Setup, "\n"))
	p.field("keep", strings.Join(proposal.Keep, ", "))
}

// Skills writes which agents have the skill.
func (p *Page) Skills(places []skill.Place) {
	for _, place := range places {
		switch agents := strings.Join(place.Agents, ", "); place.State {
		case skill.Installed:
			p.Line("the /fanout skill for %s is in %s", agents, place.Path)
		case skill.Different:
			p.Line("%s differs from this version's skill, and is left as it is; to renew it, delete it and run: git fanout init --skill", place.Path)
		case skill.Absent:
			p.Line("to teach %s the /fanout skill: git fanout init --skill", agents)
		}
	}
}

// Diagnosis writes a line for each of the doctor's findings, with its remedy.
func (p *Page) Diagnosis(diagnosis upkeep.Diagnosis) {
	styles := map[upkeep.Level]style{upkeep.Fine: green, upkeep.Repaired: green, upkeep.Warning: yellow, upkeep.Fault: red}
	var rows [][]string
	for _, finding := range diagnosis.Findings {
		rows = append(rows, []string{p.paint(styles[finding.Level], string(finding.Level)), p.paint(bold, finding.Check), p.paint(plain, finding.Detail)})
		if finding.Remedy != "" {
			rows = append(rows, []string{"", "", p.paint(faint, "remedy: "+finding.Remedy)})
		}
	}
	p.table(rows)
}

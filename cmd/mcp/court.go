package mcp

import (
	"fmt"

	"fanout/internal/settings"
	"fanout/orchestrate/court"
)

type courtInput struct {
	Action  string   `json:"action"            jsonschema:"convene, status, add, dismiss or end"`
	Goal    string   `json:"goal,omitempty"    jsonschema:"for convene"`
	Heroes  []string `json:"heroes,omitempty"  jsonschema:"the officers to convene with; or the one to add or dismiss"`
	Charge  string   `json:"charge,omitempty"  jsonschema:"for add: the remit that the officer holds"`
	Profile string   `json:"profile,omitempty" jsonschema:"for convene: a profile of .crystl/court.json"`
}

func (s server) offerCourt() {
	offer(s, acts("court", "Keep a standing court, with you as its crown. Once it is convened, give all work to the seat named hand with send."), holdCourt)
}

func holdCourt(c call, in courtInput) (seated any, err error) {
	switch one := len(in.Heroes) == 1; {
	case in.Action == "convene":
		seated, _, err = court.Convene(c.Project, court.Convening{Goal: in.Goal, Profile: in.Profile, With: in.Heroes, Here: true})
		return seated, err
	case in.Action == "add" && one:
		_, _, err = court.AddOfficer(c.Project, in.Heroes[0], in.Charge, settings.Layer{}, false)
	case in.Action == "dismiss" && one:
		_, err = court.Dismiss(c.Project, in.Heroes[0])
	case in.Action == "end":
		_, err = court.EndCourt(c.Project, false)
	case in.Action != "status":
		err = fmt.Errorf("the action is %q; it must be convene, status, end, or add or dismiss with one hero", in.Action)
	}
	if err != nil {
		return nil, err
	}
	return court.Seated(c.Project)
}

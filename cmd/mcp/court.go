package mcp

import (
	"fmt"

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

func holdCourt(c call, in courtInput) (_ any, err error) {
	switch one := len(in.Heroes) == 1; {
	case in.Action == "convene":
		return do(c, court.Convene{Goal: in.Goal, Profile: in.Profile, With: in.Heroes, Here: true})
	case in.Action == "add" && one:
		_, err = do(c, court.AddOfficer{Hero: in.Heroes[0], Charge: in.Charge})
	case in.Action == "dismiss" && one:
		_, err = do(c, court.Dismiss{Name: in.Heroes[0]})
	case in.Action == "end":
		_, err = do(c, court.End{})
	case in.Action != "status":
		err = fmt.Errorf("the action is %q; it must be convene, status, end, or add or dismiss with one hero", in.Action)
	}
	if err != nil {
		return nil, err
	}
	return do(c, court.Status{})
}

package court

import (
	"fmt"
	"slices"
	"strings"

	"fanout/orchestrate/swarm"
	"fanout/refs"
)

// The names of the two seats that every court has.
const (
	Crown = "crown"
	Hand  = "hand"
)

// Summons is a seat that is to be filled.
type Summons struct {
	Name string
	Member
	Role refs.Role
}

// Named gives each member a name of its own: its hero's, with a number if that is taken.
func Named(members []Member, role refs.Role, taken func(name string) bool) []Summons {
	var all []Summons
	for _, member := range members {
		name := member.Name
		for n := 2; taken(name) || slices.ContainsFunc(all, func(other Summons) bool { return other.Name == name }); n++ {
			name = fmt.Sprintf("%s-%d", member.Name, n)
		}
		all = append(all, Summons{name, member, role})
	}
	return all
}

const (
	crownDuties = `Send all work to the seat named hand, with the send tool or: git fanout send --wait hand "TEXT"
A receipt of queued (exit 3) means that it will arrive: do not send it again. Then end your turn, so that you are free for the user.
Nobody reports to you. To learn how things stand, look: the status and read tools, or git fanout court status, git fanout status and git fanout pending.

Begin by sending the goal to the hand.`

	handDuties = `Edit nothing yourself: your own worktree is for reading, and never lands.
- Start tasks with the run tool, or: git fanout run --detach "TASK" "TASK" (or a plan on stdin, with -). Then end your turn. Do not wait or poll: you are woken when there is something to decide.
- Answer a worker's question with the send tool, or: git fanout send TASK "ANSWER". If you are not sure, do not guess: ask the user, and pass their answer on.
- Each finished branch is held for you. Read it (git fanout diff TASK), and then land it (git fanout merge --detach TASK), send it back (git fanout retry --detach TASK "WHY") or give it up (git fanout drop TASK).
- Give an officer work with: git fanout send --wait NAME "TEXT". git fanout court status lists them.
- Approvals are for the user alone, and you cannot write to the crown.

Nothing is asked of you yet. Say that you are ready, and end your turn.`

	officerDuties = `Your work comes as messages from the seat named hand. Report to it with the say tool and the target hand, or: quest_msg hand "TEXT"
You cannot write to the crown.

Nothing is asked of you yet. Say that you are ready, and end your turn.`

	peerDuties = `You are one of a party of equals, with no leader: %s.
Talk with the say tool, or: quest_msg TARGET "TEXT". The target is a name, all, or you (the user). Each message wakes those whom it goes to, and the quest has only so many, so write only when you have something to add.

Begin on the goal.`
)

// Brief is what the seat is told as it is filled. Company names all who are seated with it.
func (s Summons) Brief(goal string, company []string) string {
	brief := fmt.Sprintf("%s\n\nYour name here is %s. The goal: %s\n", s.character(), s.Name, goal)
	if s.Charge != "" {
		brief += "Your standing charge: " + s.Charge + "\n"
	}
	return brief + "\n" + map[refs.Role]string{
		refs.Crown: crownDuties, refs.Hand: handDuties, refs.Officer: officerDuties, refs.Peer: fmt.Sprintf(peerDuties, strings.Join(company, ", ")),
	}[s.Role]
}

// Allowed lists the commands that a seat needs for its duties, and may run with no approval.
func Allowed(role refs.Role) (commands []string) {
	verbs := []string{"status", "court status", "pending", "report", "show", "log", "diff", "screen", "conflicts", "send"}
	if role == refs.Hand {
		verbs = append(verbs, "run", "wait", "merge", "retry", "stop", "drop")
	}
	for _, verb := range verbs {
		commands = append(commands, "git fanout "+verb)
	}
	return commands
}

// GauntletCrew is who audits when no profile says otherwise.
var GauntletCrew = []string{"seeker", "seeker", "monk", "scribe"}

// Gauntlet is the read-only swarm in which a crew audits a goal once.
func Gauntlet(goal string, crew []Summons) *swarm.Request {
	request := &swarm.Request{Swarm: refs.Swarm{
		Objective: goal, Aggregation: refs.Coverage, DonePredicate: "Your part of the audit finds nothing that stands in the way of the objective.",
	}}
	request.Place.File, request.Solo = "gauntlet", true
	for i, member := range crew {
		brief := member.character() + "\n\nAudit this, once, and change nothing: " + goal
		if member.Charge != "" {
			brief += "\nYour charge: " + member.Charge
		} else if slices.ContainsFunc(crew[:i], func(other Summons) bool { return other.Hero.Name == member.Hero.Name }) {
			brief += "\nAnother of your kind starts from the main paths, so start from the ones that are seldom taken."
		}
		request.Workers = append(request.Workers, swarm.Worker{ID: member.Name, Brief: brief, Agent: member.Agent, Model: member.Model, Place: request.Place})
	}
	return request
}

package supervisor

import (
	"os"
	"slices"
	"strings"

	"fanout/agents"
	"fanout/internal/disk"
)

// What a worker has yet to hear is kept in these files of its task, however the attempt ends.
const (
	inboxFile      = agents.InboxFile
	unfinishedFile = "unfinished-turn"
)

// saveInbox keeps what people have sent and the worker has not been given, or has not read from its terminal.
// Over a protocol it comes before each delivery, so that a crash cannot cause a second.
func (h *session) saveInbox() {
	var texts []string
	for _, m := range slices.Concat(h.typed, h.steered, h.inbox) {
		if m.fromUser {
			texts = append(texts, m.text)
		}
	}
	h.saveText(inboxFile, strings.Join(texts, "\n\n"))
}

// saveUnfinished keeps the message of a turn that was cut short, if the agent never took it or will have forgotten it.
func (h *session) saveUnfinished() {
	if agent, _ := h.preset(); (agent.Forgets || !h.turnTaken) && h.claim == nil {
		h.saveText(unfinishedFile, h.turn)
	}
}

// textFile keeps a reviewer's texts apart from the worker's.
func (s *supervisor) textFile(name string) string {
	if s.Review != nil {
		name = "reviewer-" + name
	}
	return s.File(name)
}

func (s *supervisor) saveText(name, text string) {
	if s.followMove(); text == "" || s.Gone() {
		_ = os.Remove(s.textFile(name))
	} else if err := disk.Write(s.textFile(name), []byte(text)); err != nil {
		s.note("%v", err)
	}
}

func (s *supervisor) takeText(name string) string {
	text, _ := os.ReadFile(s.textFile(name))
	s.saveText(name, "")
	return string(text)
}

package acp

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fanout/agents/driver"
	"fanout/agents/driver/internal/stdio"
	"fanout/internal/disk"
	"fanout/internal/proc"
)

// copilotHome is the folder of Copilot CLI's settings and conversations.
type copilotHome string

func copilotHomeOf(l driver.Launch) copilotHome {
	return copilotHome(cmp.Or(proc.Getenv(l.Env, "COPILOT_HOME"), filepath.Join(proc.Getenv(l.Env, "HOME"), ".copilot")))
}

func (h copilotHome) session(id string) string {
	return filepath.Join(string(h), "session-state", filepath.Base(id))
}

// lastWord reads the conversation's record, which tells a failure from a message as the protocol does not.
func (h copilotHome) lastWord(session string) speaker {
	record := readRegular(filepath.Join(h.session(session), "events.jsonl"))
	if record == nil {
		return theCLI
	}
	for _, line := range slices.Backward(bytes.Split(record, []byte("\n"))) {
		event := stdio.Decode[struct {
			Type string
			Data struct{ Content string }
		}](line)
		switch event.Type {
		case "session.error":
			return theCLI
		case "assistant.message":
			if strings.Contains(event.Data.Content, copilotError) {
				return theModel
			}
			return nobodyYet
		case "user.message":
			return nobodyYet
		}
	}
	return nobodyYet
}

// unasked excuses the notes that the agent keeps beside its conversation.
// It does not ask about what the user has once allowed it for good, which in the sandbox can be judged afterwards.
func (h copilotHome) unasked(session string, call driver.Call, confined bool) expectation {
	elsewhere := func(path string) bool { return !disk.Within(filepath.Clean(path), h.session(session)) }
	if call.Kind == driver.Edit && !slices.ContainsFunc(call.Paths, elsewhere) {
		return excused
	}
	if confined {
		return expected
	}
	return unexpected
}

// readRegular reads a file that the worker can replace, where a pipe would never end.
func readRegular(path string) []byte {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	data, _ := os.ReadFile(path)
	return data
}

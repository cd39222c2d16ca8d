package policy

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"fanout/agents/driver"
	"fanout/agents/policy/outward"
	"fanout/agents/policy/scan"
)

// The agents' own tools, in lower case and without "_".
const (
	// quietTools touch only the conversation, and the worker's own background tasks.
	quietTools = `skill activateskill slashcommand enterplanmode exitplanmode think todoread todowrite websearch googlewebsearch codesearch
		taskstop taskoutput killshell killbash bashoutput readbash stopbash listbash lsp sleep schedulewakeup croncreate crondelete cronlist
		listagents reportfindings`
	// confinedTools are harmless once the sandbox bounds what they can read and write.
	confinedTools = `webfetch fetch read search edit delete move list ls glob grep readfile readmanyfiles writefile replace patch applypatch
		multiedit notebookread view viewimage agent task sendmessage monitor savememory externaldirectory
		listmcpresourcestool readmcpresourcetool`
	// shellTools run the command in their input.
	shellTools = "bash monitor"
)

// The words in the names of other parties' tools.
const (
	readingWords = "get list read search find query fetch view show describe lookup resolve count inspect status diff"
	writingWords = `create update delete remove write edit set add put post send push merge close run execute exec deploy publish upload
		move rename insert drop cancel approve submit reply comment mark start stop sql and or then`
)

// agentTool judges a call that is neither a command nor names files.
func (j *judge) agentTool(call driver.Call) error {
	name := strings.ToLower(strings.ReplaceAll(call.Tool, "_", ""))
	var input struct{ Command, URL string }
	_ = json.Unmarshal([]byte(call.Detail), &input)
	switch {
	case input.Command != "" && scan.Among(shellTools, name) && (j.sandboxed() || name != "bash"):
		return j.line(input.Command)
	case scan.Among(quietTools, name), j.sandboxed() && scan.Among(confinedTools, name):
		j.allow(reading, "the tool %s is one of the agent's own, and harmless", show(call.Tool))
	case j.sandboxed() && onlyReads(toolName(call)):
		j.allow(reading, "the tool %s only reads, to judge by its name", show(toolName(call)))
	case j.sandboxed():
		return fmt.Errorf("the tool %s may act on the world outside", show(call.Tool))
	case j.UserRules.AllowsTool(call.Tool, input.URL):
		j.allow(granted, "the tool %s is on %s", show(call.Tool), agentsList)
	default:
		return fmt.Errorf("the tool %s is not known to stay inside the worktree", show(call.Tool))
	}
	return nil
}

var quotedTool = regexp.MustCompile(`\btool "([\w.-]+)"`)

// toolName is a tool's own name, without its server's where the agent keeps them apart.
func toolName(call driver.Call) string {
	if parts := strings.SplitN(call.Tool, "__", 3); len(parts) == 3 {
		return parts[2]
	}
	// Codex gives the server as the tool, and the tool in a sentence.
	if match := quotedTool.FindStringSubmatch(call.Detail); match != nil && strings.HasPrefix(call.Detail, "Allow ") {
		return match[1]
	}
	// Over ACP a call may have only a kind, and a title that starts with its name.
	if scan.Among("tool other", call.Tool) {
		title, _, _ := strings.Cut(call.Detail, " ")
		return title
	}
	return call.Tool
}

func onlyReads(name string) bool {
	words := outward.Words(name)
	has := func(list string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return scan.Among(list, word) })
	}
	return has(readingWords) && !has(writingWords)
}

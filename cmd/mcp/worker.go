// Package mcp serves git fanout to agents over the Model Context Protocol, on stdio.
package mcp

import (
	"context"
	"errors"
	"os"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"fanout/agents"
	"fanout/agents/quest"
	"fanout/orchestrate"
	"fanout/orchestrate/attend"
	"fanout/orchestrate/report"
	"fanout/refs"
)

type doneInput struct {
	Summary string `json:"summary"           jsonschema:"one line on the outcome"`
	Files   string `json:"files,omitempty"   jsonschema:"the paths that you changed"`
	Checks  string `json:"checks,omitempty"  jsonschema:"what you ran, and what came of it"`
	Handoff string `json:"handoff,omitempty" jsonschema:"what the tasks after this one should know"`

	Verdict  string   `json:"verdict,omitempty"  jsonschema:"PASS or ISSUES, if your brief asks for a verdict"`
	Evidence []string `json:"evidence,omitempty" jsonschema:"the findings behind the verdict, one line each"`
}

type blockedInput struct {
	Reason string `json:"reason"          jsonschema:"what stops you"`
	Needs  string `json:"needs,omitempty" jsonschema:"the decision or access that would let you go on"`
}

type askInput struct {
	Question string `json:"question"`
}

type sayInput struct {
	Text   string `json:"text"`
	Target string `json:"target,omitempty" jsonschema:"who it is for"`
}

// ServeWorker serves the tools through which one worker reports. Agents run it outside their sandbox.
func ServeWorker(version string) error {
	self, ok := agents.Self()
	if !ok {
		return errors.New("the worker's tools need a task to report for")
	}
	server := sdk.NewServer(&sdk.Implementation{Name: "fanout", Version: version}, nil)
	id := self.Key.ID
	addTool(server, "done", "Report that your task is finished. Call it last. A subagent gives its result to its parent instead.", func(_ context.Context, in doneInput) (string, error) {
		verdict, err := refs.ParseVerdict(in.Verdict)
		if err != nil {
			return "", err
		}
		claim := refs.Claim{Summary: in.Summary, Files: in.Files, Checks: in.Checks, Handoff: in.Handoff, Verdict: verdict, Evidence: in.Evidence}
		return "Reported. End your turn now.", attend.Tell(self, quest.Report(id, claim))
	})
	addTool(server, "blocked", "Report that you cannot go on.", func(_ context.Context, in blockedInput) (string, error) {
		return "Reported. End your turn now.", attend.Tell(self, quest.Report(id, refs.Claim{Blocked: true, Reason: in.Reason, Needs: in.Needs}))
	})
	addTool(server, "ask", "Ask for a decision that you need.", func(_ context.Context, in askInput) (string, error) {
		if strings.TrimSpace(in.Question) == "" {
			return "", errors.New("the question is empty")
		}
		return "Asked. End your turn now; the answer comes as your next message.", attend.Tell(self, quest.Ask(id, in.Question))
	})
	addTool(server, "say", "Add a line to the shared log.", func(_ context.Context, in sayInput) (string, error) {
		return "Said.", attend.Tell(self, quest.NewLine(id, in.Target, in.Text))
	})
	offerSeatTools(server, self)
	return server.Run(context.Background(), &sdk.StdioTransport{})
}

// offerSeatTools adds what a seat needs for its duties, since its sandbox may keep it from the commands.
func offerSeatTools(to *sdk.Server, self agents.Identity) {
	task, err := orchestrate.Peek(context.Background(), orchestrate.New(orchestrate.Options{Dir: self.Home.Root}), report.Show{Task: self.Key.String()})
	if err != nil || task.Role == "" || os.Chdir(self.Home.Root) != nil {
		return
	}
	s := newServer(to, Options{Wait: DefaultWait})
	s.offerLooking()
	if task.Role == refs.Hand {
		s.offerRun()
	}
	if task.ReadOnly {
		s.offerSteering()
	}
}

// addTool adds a tool whose reply is plain text.
func addTool[In any](server *sdk.Server, name, description string, call func(context.Context, In) (string, error)) {
	sdk.AddTool(server, &sdk.Tool{Name: name, Description: description},
		func(ctx context.Context, _ *sdk.CallToolRequest, in In) (*sdk.CallToolResult, any, error) {
			reply, err := call(ctx, in)
			if err != nil {
				return nil, nil, err
			}
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: reply}}}, nil, nil
		})
}

// Package planner has an agent draft a plan or a pipeline.
package planner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fanout/internal/disk"
	"fanout/internal/fault"
	"fanout/internal/settings"
	"fanout/internal/settings/document"
	"fanout/internal/text"
	"fanout/orchestrate/draft"
	"fanout/orchestrate/gems"
	"fanout/orchestrate/pipeline"
	"fanout/orchestrate/plan"
	"fanout/orchestrate/project"
	"fanout/refs"
)

// Planning asks an agent to draft a plan, or a pipeline, for a goal.
type Planning struct {
	Goal     string
	Pipeline bool
	// File is where it goes. It must not exist.
	File  string
	Flags settings.Layer
	// Run starts the planner's task, follows it, and returns its report. Retrying is told why it is asked once more.
	Run      func(*draft.Draft) (*refs.Claim, error)
	Retrying func(error)
}

// Planned is the view of a Planning.
type Planned struct {
	File string `json:"file"`
	Plan string `json:"plan"`
	// Next is the command that starts the plan.
	Next string `json:"next"`
}

// Do writes the plan for the user to edit. With ErrRejected, the view has the text that was refused.
func (asked Planning) Do(ctx context.Context, p *project.Project) (Planned, error) {
	p.CatchUp(project.WorkersOnly)
	source, err := asked.try(ctx, p, "")
	if errors.Is(err, ErrRejected) {
		asked.Retrying(err)
		source, err = asked.try(ctx, p, fmt.Sprintf("\n\nAn earlier try was refused (%v). It was:\n\n%s", err, source))
	}
	command := "git fanout run "
	if asked.Pipeline {
		command = "git fanout pipeline run "
	}
	return Planned{File: asked.File, Plan: source, Next: command + text.Quote(asked.File)}, err
}

func (asked *Planning) try(ctx context.Context, p *project.Project, rejected string) (string, error) {
	d, err := asked.draft(p, rejected)
	if err != nil {
		return "", err
	}
	claim, err := asked.Run(d)
	if err != nil {
		return "", err
	}
	p.Refresh()
	return asked.write(ctx, p, claim)
}

const planFormat = `a plan in TOML, like this:

gate = "make test"            # the project's own test command, if it has one

[[task]]
id = "schema"                 # letters, digits and hyphens
prompt = "..."                # stands alone: its worker knows nothing of the goal or the other tasks
paths = ["db/"]               # what it may change, in gitignore syntax
checks = ["go test ./db/"]    # commands that exist here, and pass once it is done

[[task]]
id = "api"
after = ["schema"]            # only where it needs that task's code
prompt = "..."

Prefer tasks that can run side by side and touch different files, and short chains of dependencies.`

const pipelineFormat = `a pipeline in YAML, like this:

input: {path: "docs/**/*.md", split: lines, size: 200}   # split: file, lines, paragraphs, headings or chars
stages:
  - {id: classify, type: map, prompt: "..."}             # a step for each chunk; or run: a command from stdin to stdout
  - {id: relevant, type: gate, from: classify, keep: {matches: "^YES"}}
  - {id: extract, type: map, from: relevant, prompt: "..."}
  - {id: result, type: terminal, from: extract, strategy: concat}   # or unique-lines, json-array, or custom with a prompt
destination: result.md

A stage of type reduce takes all items in one step. Every leaf must be a terminal, and the input must match files that exist.`

// draft validates a Planning, and drafts the read-only task that does it. Rejected is why its last try failed, if it has had one.
func (asked *Planning) draft(p *project.Project, rejected string) (*draft.Draft, error) {
	format, stem, extension := planFormat, "plan", ".toml"
	if asked.Pipeline {
		format, stem, extension = pipelineFormat, "pipeline", ".yaml"
	}
	if asked.File != "" && disk.Exists(asked.File) {
		return nil, fault.Inputf("%s exists; name another file with --output", asked.File)
	}
	if info, err := os.Stat(filepath.Dir(asked.File)); err != nil || !info.IsDir() || asked.File == "-" {
		return nil, fault.Inputf("--output %s is no place for a file", asked.File)
	}
	if asked.File == "" {
		asked.File = unusedName(stem, extension)
	}
	if strings.TrimSpace(asked.Goal) == "" {
		return nil, fault.Inputf("the goal is empty")
	}
	prompt := fmt.Sprintf("Draft a plan for this goal. Do not carry it out: %s\n\nStudy the repository first. Then write %s\n", asked.Goal, format)
	if open, _ := gems.List(); len(open) > 0 && !asked.Pipeline {
		prompt += fmt.Sprintf("A task whose wording is about another of the user's projects sets gem to that one's name: %s.\n", strings.Join(gems.Names(open), ", "))
	}
	prompt += "\nReport done with one line as the summary, and the whole text of the file as the handoff." + rejected
	var wanted plan.Plan
	if err := wanted.Add(document.Place{File: "plan"}, map[string]string{"prompt": prompt}); err != nil {
		return nil, fault.Input(err)
	}
	chosen, err := p.Settings(asked.Flags)
	if err != nil {
		return nil, err
	}
	specs, err := draft.Resolve(p, &wanted, chosen, asked.Flags, "")
	if err != nil {
		return nil, err
	}
	if specs[0].Command != "" || specs[0].ByPerson() {
		return nil, fault.Inputf("drafting a plan takes an agent, and %s is none", specs[0].Agent)
	}
	specs[0].ReadOnly = true
	return draft.FromSpecs(p, chosen, specs)
}

// unusedName is the first of plan.toml, plan-2.toml and so on that no file has.
func unusedName(stem, extension string) string {
	name := stem + extension
	for n := 2; disk.Exists(name); n++ {
		name = fmt.Sprintf("%s-%d%s", stem, n, extension)
	}
	return name
}

// ErrRejected marks a drafted plan that is not valid.
var ErrRejected = errors.New("the agent's draft is not valid")

// write validates what a planner handed over, and writes it for the user to edit. It returns the draft's text either way.
func (asked *Planning) write(ctx context.Context, p *project.Project, claim *refs.Claim) (string, error) {
	source := strings.TrimSpace(cmp.Or(claim.Handoff, claim.Summary))
	if _, fenced, ok := strings.Cut(source, "```"); ok && (strings.HasPrefix(source, "```") || strings.HasSuffix(source, "```")) && strings.Contains(fenced, "```") {
		_, source, _ = strings.Cut(fenced[:strings.LastIndex(fenced, "```")], "\n")
	}
	source = text.Safe(strings.TrimSpace(source)) + "\n"
	draft := filepath.Join(filepath.Dir(asked.File), fmt.Sprintf(".draft-%d-%s", os.Getpid(), filepath.Base(asked.File)))
	defer os.Remove(draft)
	if err := os.WriteFile(draft, []byte(source), 0o666); err != nil {
		return source, err
	}
	if err := asked.check(ctx, p, draft); err != nil {
		return source, fmt.Errorf("%w: %s", ErrRejected, strings.ReplaceAll(err.Error(), draft, asked.File))
	}
	return source, os.Link(draft, asked.File)
}

func (asked *Planning) check(ctx context.Context, p *project.Project, file string) error {
	var layer settings.Layer
	var d *draft.Draft
	if asked.Pipeline {
		definition, err := pipeline.Read(file)
		if err == nil {
			d, err = pipeline.Draft{File: file, Flags: asked.Flags, DryRun: true}.Do(ctx, p)
		}
		if err != nil {
			return err
		}
		layer = definition.Settings
	} else {
		wanted, err := plan.Read([]string{file}, nil)
		if err == nil {
			d, err = draft.Plan{Plan: wanted, Flags: asked.Flags}.Do(ctx, p)
		}
		if err != nil {
			return err
		}
		layer = wanted.Settings
	}
	// A person reading a plan looks at its tasks, and might miss a line that widens what they may do.
	own, err := p.Settings(asked.Flags)
	set := layer.Over(settings.Settings{})
	if len(set.Allow)+len(set.Agents) > 0 || set.Approval != "" || slices.ContainsFunc(d.Run.Tasks, func(task *refs.Task) bool { return task.Approval.Looser(own.Approval) }) {
		return errors.New("approval, allow and agents are for the user to set")
	}
	return cmp.Or(err, d.KeepSandbox(p, layer))
}

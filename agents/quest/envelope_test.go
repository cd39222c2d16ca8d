package quest_test

import (
	"reflect"
	"strings"
	"testing"

	"fanout/agents/quest"
	"fanout/refs"
)

const done = "SUPERSET_WORKER_DONE\ntask: api\nsummary: added it\n"

func TestEnvelope(t *testing.T) {
	added := &refs.Claim{Summary: "added it"}
	for name, test := range map[string]struct {
		output, told string
		want         *refs.Claim
	}{
		"bare":   {output: done, want: added},
		"fenced": {output: "All set.\n```\n" + done + "```\nBye!", want: added},
		"bold":   {output: "**SUPERSET_WORKER_DONE**\n- **Task:** `api`\n- **Summary:** added it", want: added},
		"boxed":  {output: "│ SUPERSET_WORKER_DONE │\r\n│ task: api │\r\n│ summary: added it │\r\n", want: added},
		"fields": {output: done + "files: a.go\nchecks: go test: ok\nhandoff: none", want: &refs.Claim{Summary: "added it", Files: "a.go", Checks: "go test: ok", Handoff: "none"}},
		"lists":  {output: done + "files:\n- a.go\n- b.go\n\n- no field's", want: &refs.Claim{Summary: "added it", Files: "a.go, b.go"}},
		"a verdict": {
			output: done + "verdict: **issues**\nevidence: one\nevidence:\n  - a.go:3: two",
			want:   &refs.Claim{Summary: "added it", Verdict: refs.Issues, Evidence: []string{"one", "a.go:3: two"}},
		},
		"no verdict":     {output: done + "verdict: <PASS or ISSUES>", want: added},
		"the last wins":  {output: done + "SUPERSET_WORKER_BLOCKED\ntask: api\nreason: no key\nneeds: one", want: &refs.Claim{Blocked: true, Reason: "no key", Needs: "one"}},
		"another task's": {output: strings.Replace(done, "api", "api-2", 1)},
		"no summary":     {output: "SUPERSET_WORKER_DONE\ntask: api\n"},
		"the template":   {output: "SUPERSET_WORKER_DONE\ntask: api\nsummary: <one line>"},
		"in a sentence":  {output: "I will print " + done},
		"not closing":    {output: done + strings.Repeat("more work\n", 20)},
		"an echo":        {output: "> " + strings.ReplaceAll(done, "\n", "\n> "), told: "End with:\n" + done},
	} {
		if got := quest.Envelope(test.output, "api", test.told); !reflect.DeepEqual(got, test.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}

func FuzzEnvelope(f *testing.F) {
	f.Add(done + "files: a\nhandoff: b")
	f.Add("SUPERSET_WORKER_BLOCKED\ntask: api\nreason: x")
	f.Fuzz(func(t *testing.T, output string) {
		if claim := quest.Envelope(output, "api", output); claim != nil {
			t.Errorf("an echo counts as %+v", claim)
		}
		if claim := quest.Envelope(output, "api", ""); claim != nil && claim.Summary+claim.Reason == "" {
			t.Errorf("an empty report counts: %+v", claim)
		}
		if claim := quest.Envelope(output+"\n"+done, "api", ""); claim == nil || claim.Summary != "added it" {
			t.Errorf("what came before changes the report to %+v", claim)
		}
	})
}

package supervisor

import (
	"strings"
	"testing"

	"fanout/agents/driver"
)

func TestTranscriptPairsCallsWithResults(t *testing.T) {
	var shown strings.Builder
	f := newFeed(&shown)
	f.quote("Fix it")
	f.said("Looking.")
	f.called(driver.Called{ID: "1", Call: driver.Call{Tool: "Bash", Command: "make\nmake test"}}, "/w")
	f.called(driver.Called{ID: "2", Call: driver.Call{Tool: "Edit", Paths: []string{"/w/a.go"}}}, "/w")
	f.returned(driver.Returned{ID: "2", Output: "ok", Diff: "--- /w/a.go\n+++ /w/a.go\n@@ -1 +1 @@\n-old\n+new\n"}, "/w")
	f.returned(driver.Returned{ID: "1", Output: "> \x1b[31mred\x1b[0m\n", Failed: true}, "/w")
	const want = `
> Fix it

Looking.

[Bash] make
    make test

[Edit] a.go
--- a.go
+++ a.go
@@ -1 +1 @@
-old
+new

[Bash] make make test returns
  | > red
  | (failed)
`
	if shown.String() != want {
		t.Errorf("the transcript is:%s", shown.String())
	}
}

func TestTranscriptLabelsASubagentsCall(t *testing.T) {
	var shown strings.Builder
	newFeed(&shown).called(driver.Called{Call: driver.Call{Tool: "Bash", Command: "make", Subagent: true}}, "/w")
	if shown.String() != "\n[subagent: Bash] make\n" {
		t.Errorf("the transcript is %q", shown.String())
	}
}

func TestTranscriptKeepsBothEndsOfALongResult(t *testing.T) {
	var shown strings.Builder
	newFeed(&shown).returned(driver.Returned{Output: "first\n" + strings.Repeat("middle\n", 1000) + "last"}, "/w")
	for _, want := range []string{"| first\n", "(902 more lines)", "| last\n"} {
		if !strings.Contains(shown.String(), want) {
			t.Errorf("it lacks %q", want)
		}
	}
}

func TestLastWordsSpanTheReport(t *testing.T) {
	var words lastWords
	words.said("Let me look.")
	words.called()
	words.said("The answer.")
	words.called()
	words.reported()
	words.said("One caveat.\n")
	if got := words.String(); got != "The answer.\n\nOne caveat." {
		t.Errorf("got %q", got)
	}
}

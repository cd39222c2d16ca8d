package quest_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"fanout/agents/quest"
	"fanout/internal/layout"
	"fanout/refs"
)

func TestEachLineIsReadOnce(t *testing.T) {
	root := t.TempDir()
	log := quest.Log{Home: layout.Home{Root: root, GitDir: filepath.Join(root, ".git")}}
	path := log.Home.Quest()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	say := func(text string) { check(quest.Append(path, quest.NewLine("a", "", text))) }
	write := func(raw string) {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		check(err)
		defer file.Close()
		_, err = file.WriteString(raw)
		check(err)
	}
	var offset int64
	reads := func(want ...string) {
		t.Helper()
		var got []string
		var err error
		offset, err = log.Read(offset, func(line quest.Line) { got = append(got, line.Text) })
		if check(err); !slices.Equal(got, want) {
			t.Fatalf("read %q, want %q", got, want)
		}
	}

	say("one")
	write(`{"sender":"a","text":"in two`)
	reads("one")
	write(` writes"}`)
	reads("in two writes")
	write("\n" + `{"sender":"a","text":"torn`)
	say("after a tear")
	reads("after a tear")
	write(`{"sender":"a","text":"no"}{"sender":"b","text":"breaks"}` + "\n")
	reads("no", "breaks")

	check(os.Remove(path))
	reads()
	say("after deletion")
	reads("after deletion")
	check(os.Truncate(path, 10))
	say("after truncation")
	reads("after truncation")
	if public, _ := os.ReadFile(path); strings.Count(string(public), `"text":"one"`) != 1 {
		t.Errorf("the log is not whole again:\n%s", public)
	}

	if quest.Append(path, quest.NewLine("a", "", strings.Repeat("x", 2*quest.MaxText))) == nil {
		t.Error("an overlong message was taken")
	}
	reads()
}

func FuzzLine(f *testing.F) {
	f.Add(`{"id":1,"sender":"a","text":"DONE: hal`, "the \"whole\"\nof it")
	f.Add(`{"sender":"a","text":"`+strings.Repeat("func() { ", 40), "after code")
	f.Fuzz(func(t *testing.T, torn, summary string) {
		for _, line := range quest.Parse([]byte(torn)) {
			if line.Sender == "" {
				t.Errorf("a line with no sender counts: %+v", line)
			}
		}
		if !utf8.ValidString(summary) || len(summary) > quest.MaxText || strings.Count(torn, `{"`) > 8 {
			return
		}
		claim := refs.Claim{Summary: strings.TrimSpace(summary), Handoff: summary}
		whole, _ := json.Marshal(quest.Report("a", claim))
		lines := quest.Parse(append([]byte(torn), whole...))
		if len(lines) == 0 || !reflect.DeepEqual(lines[len(lines)-1].Claim(), &claim) {
			t.Errorf("got %+v, want it to end with %+v", lines, claim)
		}
	})
}

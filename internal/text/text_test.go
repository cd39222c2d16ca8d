package text_test

import (
	"os/exec"
	"strings"
	"testing"

	"fanout/internal/text"
)

func TestDecode(t *testing.T) {
	for _, saved := range []string{"é\nb\n", "\xef\xbb\xbfé\r\nb\r", "\xff\xfe\xe9\x00\r\x00\n\x00b\x00\n\x00", "\xfe\xff\x00\xe9\x00\n\x00b\x00\n"} {
		if got, err := text.Decode([]byte(saved)); got != "é\nb\n" || err != nil {
			t.Errorf("%q: got %q, %v", saved, got, err)
		}
	}
	for saved, want := range map[string]string{"a\ncaf\xe9\n": "line 2 is not UTF-8", "a\x00b\x00": "line 1 holds a NUL", "\xef\xbb\xbf\xff": "not UTF-8"} {
		if _, err := text.Decode([]byte(saved)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", saved, err, want)
		}
	}
}

func TestWording(t *testing.T) {
	known := []string{"gate", "after", "agent", "agents"}
	for _, test := range [][2]string{
		{text.Safe("a\tb\n日本 👩\u200d🔬 \\ \""), "a\tb\n日本 👩\u200d🔬 \\ \""},
		{text.Safe("\x1b[2J\r\a\x7f\u009b\x9b\u202e\u2066"), `\x1b[2J\r\a\x7f\u009b\x9b\u202e\u2066`},
		{text.Line("  one\n\ttwo\r\n", 7), "one two"},
		{text.Line("one two three", 8), "one two…"},
		{text.Line("a b c d e f", 3), "a …"},
		{text.Line("日本語です", 6), "日本…"},
		{text.Line("a\x1bb", 10), `a\x1bb`},
		{text.Line("abc", 0), ""},
		{text.Suggest("aftre", known), `; did you mean "after"?`},
		{text.Suggest("AGENTS", known), `; did you mean "agents"?`},
		{text.Suggest("colour", known), ""},
		{text.Count(1, "task"), "1 task"},
		{text.Count(0, "task"), "0 tasks"},
		{text.Count(2, "branch"), "2 branches"},
		{text.Count(2, "dependency"), "2 dependencies"},
		{text.Count(2, "key"), "2 keys"},
		{text.Quote("fanout/a-1.x"), "fanout/a-1.x"},
	} {
		if test[0] != test[1] {
			t.Errorf("got %q, want %q", test[0], test[1])
		}
	}
}

func TestQuoteSurvivesAShell(t *testing.T) {
	for _, word := range []string{"", "a b", "it's", "$(echo x)`echo y`", "a\nb", "~", "a*a", `\`, "a=b", "#", "a;b"} {
		out, err := exec.Command("sh", "-c", "printf '[%s]' "+text.Quote(word)).Output()
		if err != nil || string(out) != "["+word+"]" {
			t.Errorf("%q: got %q, %v", word, out, err)
		}
	}
}

package stdio

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"fanout/agents/driver"
)

func TestAnOverlongLineCostsOnlyItself(t *testing.T) {
	var lines []string
	w := &lineWriter{limit: 8, take: func(line []byte) { lines = append(lines, string(line)) }}
	for _, piece := range []string{"on", "e\r\n\nfar too", " long a", " line\ntwo\nthr", "ee"} {
		if _, err := io.WriteString(w, piece); err != nil {
			t.Fatal(err)
		}
	}
	w.flush()
	if want := []string{"one", "two", "three"}; !slices.Equal(lines, want) {
		t.Errorf("got %q, want %q", lines, want)
	}
}

func TestRefusal(t *testing.T) {
	for message, want := range map[string]struct{ refused, signIn bool }{
		"Error: 429 slow down":                    {true, false},
		"Quota exceeded for this API key":         {true, false},
		"Your credit balance is too low":          {true, true},
		`{"error":{"code":401}}`:                  {true, true},
		"The prompt has 429 tokens too many":      {},
		"connect to 127.0.0.1:40129: no response": {},
	} {
		if limit, refused := Refusal(0, message); refused != want.refused || (limit.Kind == driver.SignIn) != want.signIn {
			t.Errorf("%q: got %+v, %t", message, limit, refused)
		}
	}
}

func TestAttachments(t *testing.T) {
	attach := func(content string) ([]Part, error) {
		path := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return readAttachments([]string{path})
	}
	if parts, err := attach("words"); err != nil || !strings.HasSuffix(parts[0].Text, "file:\nwords") {
		t.Errorf("text: got %v, %v", parts, err)
	}
	if parts, err := attach("\xff\xd8\xff"); err != nil || parts[1] != (Part{MediaType: "image/jpeg", Base64: "/9j/"}) {
		t.Errorf("image: got %v, %v", parts, err)
	}
	if _, err := attach("\x7fELF\x00"); err == nil {
		t.Error("a program was attached")
	}
}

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

func TestStderrLosesItsNoiseAndKeepsTheRest(t *testing.T) {
	var shown strings.Builder
	c := New(driver.Launch{Stderr: &shown})
	for _, line := range []string{strings.Repeat("x", maxDiagnostic+7), codexLacksSandbox, "out of memory", "Ripgrep is not available. Falling back to GrepTool."} {
		c.diagnostic([]byte(line))
	}
	want := strings.Repeat("x", maxDiagnostic) + "… (7 more bytes)\n" + codexLacksSandbox + "\nout of memory\n"
	if shown.String() != want || c.lastStderr != "out of memory" {
		t.Errorf("the last line is %q, of:\n%s", c.lastStderr, shown.String())
	}
}

func TestRefusal(t *testing.T) {
	for _, c := range []struct {
		status  int
		message string
		want    driver.LimitKind
	}{
		{0, "Error: 429 slow down", driver.RateLimit},
		{0, "Quota exceeded for this API key", driver.RateLimit},
		{429, "You exceeded your current quota, please check your plan and billing details", driver.RateLimit},
		{429, "insufficient_quota", driver.NoCredit},
		{400, "Your credit balance is too low", driver.NoCredit},
		{402, "", driver.NoCredit},
		{0, `{"error":{"code":401}}`, driver.SignIn},
		{529, "", driver.Overload},
		{503, "The authentication service is down", driver.Overload},
		{0, "read ECONNRESET", driver.Overload},
		{0, "stream disconnected before completion", driver.Overload},
	} {
		if limit, refused := Refusal(c.status, c.message); !refused || limit.Kind != c.want {
			t.Errorf("%d %q: got %+v, %t", c.status, c.message, limit, refused)
		}
	}
	for _, message := range []string{"The prompt has 429 tokens too many", "line 500 of 127.0.0.1:40129 is not JSON"} {
		if limit, refused := Refusal(400, message); refused {
			t.Errorf("%q: got %+v", message, limit)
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

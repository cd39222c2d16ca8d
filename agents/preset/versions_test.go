package preset_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"fanout/agents/preset"
	"fanout/internal/disk"
)

func TestSupport(t *testing.T) {
	p := preset.Preset{Versions: []preset.Series{{Oldest: "1.9.0", Tested: "1.19.5"}, {Oldest: "2.2.0", Tested: "2.2.5"}}}
	for version, want := range map[preset.Version]preset.Support{
		"": preset.Unknown, "0.99.0": preset.Unsupported, "1.8.99": preset.Unsupported, "1.9.0": preset.Supported, "1.10.0": preset.Supported,
		"1.19.6": preset.Untested, "2.1.2": preset.Unsupported, "2.2.5": preset.Supported, "3.0.0": preset.Untested,
	} {
		if got := p.Support(version); got != want {
			t.Errorf("%q is %s, want %s", version, got, want)
		}
	}
}

func TestBothEndsOfEachSeriesArePinned(t *testing.T) {
	pinned := map[string][]preset.Version{}
	sets, _ := filepath.Glob("../../fixtures/agentcli/*/package.json")
	for _, file := range append(sets, "../../fixtures/agentcli/package.json") {
		set, err := disk.ReadJSON[struct{ Dependencies map[string]preset.Version }](file)
		if err != nil {
			t.Fatal(err)
		}
		for name, version := range set.Dependencies {
			pinned[name] = append(pinned[name], version)
		}
	}
	for _, p := range preset.All() {
		for _, series := range p.Versions {
			if pins := pinned[series.Package]; !slices.Contains(pins, series.Oldest) || !slices.Contains(pins, series.Tested) {
				t.Errorf("%s claims %+v, and the tests pin %q", p.Name, series, pins)
			}
		}
	}
}

func TestAProgramThatHangsIsAskedBrieflyAndOnce(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	env := []string{"HOME=" + home, "PATH=" + home + ":/usr/bin:/bin"}
	if err := os.WriteFile(filepath.Join(home, "claude"), []byte("#!/bin/sh\necho $1 >> ~/asked; sleep 60\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	start := time.Now()
	for range 2 {
		if v := find(t, "claude").Installed(env); v != "" {
			t.Errorf("got version %q", v)
		}
	}
	asked, _ := os.ReadFile(filepath.Join(home, "asked"))
	if took := time.Since(start); took > 15*time.Second || string(asked) != "--version\n" {
		t.Errorf("it took %s, and the program was asked %q", took, asked)
	}
}

func TestAProgramIsAskedOnlyWhenItMayHaveChanged(t *testing.T) {
	home := t.TempDir()
	env := []string{"HOME=" + home, "PATH=" + home + ":/usr/bin:/bin"}
	write := func(name, content string) {
		t.Helper()
		if err := os.WriteFile(filepath.Join(home, name), []byte(content), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	want := func(version preset.Version, asks int) {
		t.Helper()
		got := find(t, "opencode").Installed(env)
		log, _ := os.ReadFile(filepath.Join(home, "asked"))
		if asked := strings.Count(string(log), "--version"); got != version || asked != asks {
			t.Fatalf("got %q after %d questions, want %q after %d", got, asked, version, asks)
		}
	}
	const wrapper = "#!/bin/sh\necho $1 >> ~/asked; echo Now using node v20.1.0; cat ~/version\n"
	write("opencode", wrapper)
	write("version", "0.5.29\n")
	want("0.5.29", 1)
	write("version", "opencode v2.2.5\n")
	want("2.2.5", 2)
	want("2.2.5", 2)

	write("opencode", wrapper+"# changed\n")
	write("version", "0.0.0-dev\n")
	want("", 3)
	want("", 3)

	write("package.json", `{"name": "opencode-ai", "version": "1.19.5"}`)
	want("1.19.5", 3)
}

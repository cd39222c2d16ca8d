package plan_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"fanout/internal/settings"
	"fanout/orchestrate/plan"
	"fanout/refs"
)

// world has an unfinished task "open", a finished one "landed", and two agents.
type world struct{}

func (world) Earlier(id string) (exists, finished bool) {
	return id == "open" || id == "landed", id == "landed"
}

func (world) Agent(spec *refs.Spec) error {
	switch spec.Agent {
	case "":
		spec.Agent = "claude"
	case "claude", "codex":
	default:
		return errors.New("unknown agent")
	}
	return nil
}

func inScratch(t *testing.T) string {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Chdir(dir)
	return dir
}

func write(t *testing.T, file, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(content), 0o644)); err != nil {
		t.Fatal(err)
	}
}

func resolve(stdin string, args ...string) ([]refs.Spec, error) {
	p, err := plan.Read(args, strings.NewReader(stdin))
	if err != nil {
		return nil, err
	}
	s, err := settings.Load(".", p.Settings)
	if err != nil {
		return nil, err
	}
	return p.Resolve(s, settings.Layer{}, world{})
}

func TestSpecsAreFilledIn(t *testing.T) {
	dir := inScratch(t)
	write(t, "plans/near.txt", "")
	write(t, "far.txt", "")
	write(t, "plans/p.toml", `
		model = "opus"
		review = true
		task = [
			{ id = "landed", prompt = "p", attach = ["near.txt", "far.txt"], paths = "./src/", checks = "c", acceptance = ["x"] },
			{ id = "b", prompt = "p", agent = "claude", review = false, timeout = "1m", after = ["open", "landed", "open"] },
			{ id = "c", prompt = "p", agent = "codex", read_only = true, gem = "g", host = "h" },
			{ id = "d", run = "make" },
			{ id = "e", prompt = "make", agent = "Shell" },
			{ id = "f", prompt = "p", agent = "manual" },
		]`)
	want := []refs.Spec{
		{ID: "landed", Prompt: "p", Agent: "claude", Model: "opus", Review: true, Attach: []string{dir + "/plans/near.txt", dir + "/far.txt"},
			Paths: []string{"/src/"}, Checks: []string{"c"}, Acceptance: []string{"x"}},
		{ID: "b", Prompt: "p", Agent: "claude", Model: "opus", Timeout: settings.Duration(time.Minute), After: []string{"open", "landed"}},
		{ID: "c", Prompt: "p", Agent: "codex", Review: true, ReadOnly: true, Gem: "g", Host: "h"},
		{ID: "d", Command: "make", Agent: "shell", Review: true},
		{ID: "e", Command: "make", Agent: "shell", Review: true},
		{ID: "f", Prompt: "p", Agent: "manual", Review: true},
	}
	for i := range want {
		want[i].Approval, want[i].Isolation = settings.Smart, settings.Isolated
	}
	if got, err := resolve("", "plans/p.toml"); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v, %v\nwant %+v", got, err, want)
	}
}

func TestGeneratedIDs(t *testing.T) {
	inScratch(t)
	specs, err := resolve(`["Fix", "fix", {"id": "FIX-2", "run": "x"}, "日本語", "🎉", "Open", "Landed", "-x a..b.lock",
		"Don't touch the café menu today\nplease", "`+strings.Repeat("y", 300)+`"]`, "-")
	var got []string
	for _, spec := range specs {
		got = append(got, spec.ID)
		err = errors.Join(err, plan.CheckID(spec.ID))
	}
	want := []string{"fix", "fix-3", "FIX-2", "task-4", "task-5", "open-2", "landed", "x-a-b-lock", "dont-touch-the-cafe", strings.Repeat("y", 32)}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestCheckID(t *testing.T) {
	for _, id := range []string{"", "-x", ".x", "x.", "a..b", "x.lock", "a/b", "a b", "é", "@", strings.Repeat("x", 65)} {
		if plan.CheckID(id) == nil {
			t.Errorf("%q passed", id)
		}
	}
	if err := plan.CheckID("_Fix-1.2"); err != nil {
		t.Error(err)
	}
}

func TestTheLargestPlan(t *testing.T) {
	inScratch(t)
	var chain strings.Builder
	for i := 2; i <= plan.MaxTasks; i++ {
		fmt.Fprintf(&chain, "[[task]]\nrun = 'step'\nafter = 'step-%d'\n", i)
	}
	const last = "[[task]]\nrun = 'step'\n"
	if specs, err := resolve(chain.String()+last, "-"); err != nil || len(specs) != plan.MaxTasks {
		t.Errorf("got %d tasks, %v", len(specs), err)
	}
	if _, err := resolve(chain.String()+last+"after = 'step'", "-"); err == nil || !strings.Contains(err.Error(), "step-10 -> (9981 more) -> step-9992") {
		t.Errorf("got %.300v", err)
	}
}

package plan_test

import (
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"fanout/orchestrate/plan"
)

func prompts(t *testing.T, stdin string, args ...string) []string {
	t.Helper()
	specs, err := resolve(stdin, args...)
	if err != nil {
		t.Fatalf("%q %q: %v", stdin, args, err)
	}
	var all []string
	for _, spec := range specs {
		all = append(all, spec.Prompt)
	}
	return all
}

func asUTF16(s string) string {
	saved := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(s)) {
		saved = append(saved, byte(unit), byte(unit>>8))
	}
	return string(saved)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	inScratch(t)
	want := []string{"Café\n- menu", "Two"}
	for name, clean := range map[string]string{
		"a.toml": "# Plan\n[[task]]\nprompt = '''\nCafé\n- menu'''\n[[task]]\nprompt = 'Two'\n",
		"b.toml": "JOBS = 2\nTasks = [\"Café\\n- menu\", { Prompt = 'Two', Approval = 'Manual' }]\n",
		"a.json": "[\n\"Café\\n- menu\", {\"prompt\": \"Two\", \"after\": null}]\n",
		"b.json": `{"jobs": 2.0, "Tasks": ["Café\n- menu", "Two"]}`,
		"a.md":   "---\ntags:\n- x\n---\n# Plan\n\n[Notes](notes.md) here.\n\n- Café\n  - menu\n- Two\n",
	} {
		crlf := strings.ReplaceAll(clean, "\n", "\r\n")
		for _, saved := range []string{clean, crlf, "\ufeff" + clean, asUTF16(crlf)} {
			for _, arg := range []string{name, strings.ToUpper(name), "plan.txt", "-"} {
				write(t, arg, saved)
				if got := prompts(t, saved, arg); !slices.Equal(got, want) {
					t.Errorf("%s as %s: got %q", name, arg, got)
				}
			}
		}
	}
}

func TestMarkdown(t *testing.T) {
	inScratch(t)
	for source, want := range map[string][]string{
		"* a\n+ b\n\n1. c\n2) d\n":                                   {"a", "b", "c", "d"},
		"• a\n-\u00a0b\n-\tc\n":                                      {"a", "b", "c"},
		"- [ ] a\n- [x] b\n  - [ ] c\n- [X] d\n- [x](y) e":           {"a", "[x](y) e"},
		"  - a\n  - b\n":                                             {"a", "b"},
		"- a *b* &amp; `c`\nlazy\n\nA note.\n\n- d\n":                {"a *b* &amp; `c`\nlazy", "d"},
		"1. a\n\n   ```go\n   \tx\n   - y\n   ```\n2. b\n":           {"a\n\n```go\n\tx\n- y\n```", "b"},
		"- a\n\nNext part\n---------\n- b\n## More\n- c\n***":        {"a", "b", "c"},
		"---\n- a\n---\n":                                            {"a"},
		"```\n[[task]]\n- no\n```\n> - no\n\n- a\n<!--\n- no\n-->\n": {"a"},
	} {
		if got := prompts(t, source, "-"); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", source, got, want)
		}
	}
}

func TestBracketsInTextAreNoNesting(t *testing.T) {
	inScratch(t)
	deep := strings.Repeat("[.", 100)
	source := strings.ReplaceAll(`task = ["\"X", 'X\', """"X"""", '''X'''', "X"] # it's X`, "X", deep)
	if got := prompts(t, source, "-"); len(got) != 5 || got[4] != deep {
		t.Errorf("got %q", got)
	}
}

func TestArguments(t *testing.T) {
	inScratch(t)
	write(t, "my plans/a.md", "- from a file")
	literal := []string{"Update README.md", "Update docs/plans.md", "refactor", strings.Repeat("x", 200<<10) + ".md", " \"exact\"\r\n"}
	got := prompts(t, "- from stdin", append([]string{"my plans/a.md", "-"}, literal...)...)
	if want := append([]string{"from a file", "from stdin"}, literal...); !reflect.DeepEqual(got, want) {
		t.Errorf("got %.40q", got)
	}

	write(t, "plan.toml", "gate = 'a'\ntask = ['x']")
	write(t, "other.toml", "gate = 'b'\ntask = ['x']")
	write(t, "plan.yml", "- id: a")
	for want, args := range map[string][]string{
		`no such plan file: "plna.toml"; did you mean "plan.toml"?`: {"plna.toml"},
		`no such plan file: "tasks.MD"`:                             {"tasks.MD"},
		`no such plan file: "my plans/tasks.json"`:                  {"my plans/tasks.json"},
		`"my plans" is a directory`:                                 {"my plans"},
		`other.toml: "gate" is set differently`:                     {"plan.toml", "other.toml"},
		"not YAML":                                                  {"plan.yml"},
		"no standard input left":                                    {"-", "-"},
		"argument 2: the task is empty":                             {"a", " "},
		"argument 1: prompt: is larger than 1 MiB":                  {strings.Repeat("x", plan.MaxPrompt+1)},
		"no tasks": nil,
	} {
		if _, err := resolve("- a", args...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", args, err, want)
		}
	}
}

func TestAnEndlessPlanIsRefused(t *testing.T) {
	zeros, err := os.Open("/dev/zero")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = zeros.Close() }()
	if _, err := plan.Read([]string{"-"}, zeros); err == nil || !strings.Contains(err.Error(), "larger than 16 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestBadPlans(t *testing.T) {
	inScratch(t)
	for source, want := range map[string]string{
		"":                "no tasks",
		"Just a note.":    "needs a list",
		"- [x] done":      "every item is ticked",
		"- a\n- [ ]\n":    "stdin:2: the task is empty",
		"jobs = 2":        "no tasks",
		"[]":              "no tasks",
		"tasks:\n- id: a": "not YAML",
		"prompt = 'a'":    "is a key of a task",

		"oops\n[[task]]\nprompt = '''\n- a\n'''":                         "stdin:1: not valid TOML",
		"[[task]\nprompt = '''\n- a\n'''":                                "not valid TOML",
		"{\"tasks\": [\n\"a\",\n- b\n]}":                                 "stdin:3: not valid JSON",
		`["a"] ["b"]`:                                                    "not valid JSON",
		"[{\"prompt\": \"a\",\n\"prompt\": \"b\"}]":                      `stdin:2: duplicate key "prompt"`,
		`{"task": ["a"], "tasks": ["b"]}`:                                "has both",
		`{"taks": ["a"]}`:                                                `unknown key "taks"; did you mean "task`,
		"[\"a\",\n{\"promt\": \"b\", \"id\": \"x\"}]":                    `stdin:2: task 2 (x): unknown key "promt"; did you mean "prompt"?`,
		"[[task]]\nrun = 'a'\ndepends_on = 'b'":                          `did you mean "after"?`,
		"[[task]]\nrun = 'a'\ngate = 'b'":                                "move it to the top",
		"[[task]]\nrun = 'a'\nprompt = 'b'":                              `stdin: task 1: has both "prompt" and "run"`,
		"[[task]]\nid = 'a'":                                             "task 1 (a): the task is empty",
		`[7]`:                                                            "no tasks",
		`["a", 7]`:                                                       "task 2: must be a prompt or a table, not the number 7",
		`["a\u0000"]`:                                                    "prompt: holds a NUL byte",
		`[{"run": "a", "after": 1}]`:                                     "after: must be a string or a list",
		`[{"run": "a", "paths": "../x"}]`:                                "paths: \"../x\" leaves the repository",
		`[{"run": "a", "attach": "x.png"}]`:                              `attach: no such file: "x.png"`,
		`[{"run": "a", "attach": "."}]`:                                  "not a regular file",
		`[{"run": "a", "id": "a..b"}]`:                                   `invalid id "a..b"`,
		`[{"run": "a", "id": "open"}]`:                                   "belongs to an unfinished task",
		`[{"prompt": "a", "agent": "hal"}]`:                              `stdin:1: task 1: unknown agent`,
		`[{"run": "a", "id": "a", "after": "a"}]`:                        "depends on itself",
		`[{"run": "a", "id": "Fix"}, {"run": "a", "id": "fix"}]`:         `task 2 (fix): duplicate id "fix"`,
		`[{"run": "a", "id": "schema"}, {"run": "b", "after": "shema"}]`: `unknown task "shema"; did you mean "schema"?`,
		`[{"run": "x", "after": "a"}, {"run": "a", "after": "b"}, {"run": "b", "after": "a"}]`: "task 2: dependency cycle: a -> b -> a",

		strings.Repeat("- ", 1000) + "a":          "nested too deeply",
		"\ntask = " + strings.Repeat("[", 1000):   "stdin:2: nested too deeply",
		strings.Repeat("a.", 1000) + "b = 1":      "nested too deeply",
		strings.Repeat("- a\n", 20*plan.MaxTasks): "more than 10,000 tasks",
		strings.Repeat("- a\n", plan.MaxTasks+1):  "more than 10,000 tasks",
	} {
		if _, err := resolve(source, "-"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %q", source, err, want)
		}
	}
}

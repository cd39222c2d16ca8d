package worktree

import "testing"

func TestRedirection(t *testing.T) {
	way := redirection{from: []string{"/src/app/.trees/mine", "/src/app", "/link/app"}, stay: []string{"/src/app/.git"}, to: "/slot"}
	for text, want := range map[string]string{
		"/src/app":                          "/slot",
		"/src/app/bin:/usr/bin:/link/app/x": "/slot/bin:/usr/bin:/slot/x",
		"/src/app:/src/app":                 "/slot:/slot",
		"/src/app/.trees/mine/bin":          "/slot/bin",
		"-I/src/app/include -L/src/app -O2": "-I/slot/include -L/slot -O2",
		"--require /src/app/hook.js":        "--require /slot/hook.js",
		"sqlite:////src/app/dev.db":         "sqlite:////slot/dev.db",
		"{'calc': '/src/app/calc'}":         "{'calc': '/slot/calc'}",
		"/src/app\n":                        "/slot\n",

		"/src/app/.git/hooks": "/src/app/.git/hooks",
		"/src/application":    "/src/application",
		"/src/app copy/bin":   "/src/app copy/bin",
		"/mnt/src/app":        "/mnt/src/app",
		"~/src/app":           "~/src/app",
		"host.test/src/app":   "host.test/src/app",
	} {
		if got := way.apply(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

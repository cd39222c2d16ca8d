//go:build agents

package preset_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"fanout/agents/driver"
	"fanout/agents/driver/drivertest"
	"fanout/agents/preset"
	"fanout/fixtures/agentcli"
	"fanout/fixtures/mockmodel"
	"fanout/internal/sandbox"
)

const (
	marker     = "task-7c1e"
	serveTools = "serve-tools"
)

var backends = map[string]sandbox.Backend{}

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == serveTools {
		serve()
		return
	}
	if len(os.Args) > 1 && os.Args[1] == sandbox.Command {
		log.Fatal(sandbox.Confine(os.Args[2:]))
	}
	for _, choice := range []string{"bubblewrap", "landlock"} {
		_ = os.Setenv(sandbox.BackendVar, choice)
		backends[choice] = sandbox.Detect(false)
	}
	m.Run()
}

// serve is an MCP server whose one tool, done, repeats its summary.
func serve() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var request struct {
			ID     json.RawMessage
			Method string
			Params struct{ Arguments struct{ Summary string } }
		}
		if json.Unmarshal(lines.Bytes(), &request) != nil || request.ID == nil {
			continue
		}
		reply := `"error":{"code":-32601,"message":"unknown method"}`
		switch request.Method {
		case "initialize":
			reply = `"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"fanout","version":"1"}}`
		case "tools/list":
			reply = `"result":{"tools":[{"name":"done","description":"Report.","inputSchema":{"type":"object","properties":{"summary":{"type":"string"}}}}]}`
		case "tools/call":
			reply = fmt.Sprintf(`"result":{"content":[{"type":"text","text":%q}]}`, "recorded "+request.Params.Arguments.Summary)
		}
		fmt.Printf("{\"jsonrpc\":\"2.0\",\"id\":%s,%s}\n", request.ID, reply)
	}
}

// bench is one real agent in a linked worktree, with a scratch home and a mock model.
type bench struct {
	*testing.T
	preset.Preset
	root, home string
	launch     driver.Launch
	provider   *mockmodel.Model
	model      *mockmodel.Conversation
}

func forEachAgent(t *testing.T, test func(b *bench)) {
	t.Parallel()
	for _, p := range preset.All() {
		t.Run(p.Name, func(t *testing.T) {
			t.Parallel()
			test(newBench(t, p))
		})
	}
}

func newBench(t *testing.T, p preset.Preset) *bench {
	if agentcli.Lacks(p.Program) {
		t.Skip("not in this set of CLIs")
	}
	model := &mockmodel.Model{}
	server := httptest.NewServer(model)
	t.Cleanup(server.Close)
	root, err := filepath.EvalSymlinks(t.TempDir())
	b := &bench{T: t, Preset: p, root: root, home: filepath.Join(root, "home"), provider: model, model: model.Script(marker)}
	b.check(err)
	env, err := agentcli.Env(b.home, server.URL)
	b.check(err)
	self, err := os.Executable()
	b.check(err)
	b.launch = driver.Launch{
		Repo: filepath.Join(root, "repo"), Dir: filepath.Join(root, "repo", ".crystl", "slot"), Scratch: t.TempDir(),
		Env: env, Tools: []string{self, serveTools}, Stderr: testLog{t}, Start: b.startGroup,
	}
	b.write(filepath.Join(b.launch.Repo, "AGENTS.md"), "Indent with tabs.\n")
	b.shell(b.launch.Repo, "git init -q && git add . && git -c user.name=Test -c user.email=test@example.com commit -qm start && git worktree add -q .crystl/slot")
	return b
}

func (b *bench) startGroup(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	b.Cleanup(func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }) // It may be gone.
	return nil
}

func (b *bench) start() *drivertest.Watched {
	b.Helper()
	return drivertest.Watch(b.T, b.Start, b.launch)
}

func (b *bench) is(name string) bool { return b.Program == name }

func (b *bench) inWorktree(name string) string { return filepath.Join(b.launch.Dir, name) }

// saw returns the request that showed text to the model.
func (b *bench) saw(text string) mockmodel.Request {
	b.Helper()
	r, err := b.model.Await(b.deadline(), text)
	b.check(err)
	return r
}

func (b *bench) deadline() context.Context {
	ctx, cancel := context.WithTimeout(b.Context(), drivertest.Timeout)
	b.Cleanup(cancel)
	return ctx
}

func (b *bench) write(path, content string) {
	b.Helper()
	b.check(os.MkdirAll(filepath.Dir(path), 0o700))
	b.check(os.WriteFile(path, []byte(content), 0o600))
}

func (b *bench) shell(dir, script string) string {
	b.Helper()
	cmd := exec.CommandContext(b.Context(), "/bin/sh", "-c", script)
	cmd.Dir, cmd.Env = dir, b.launch.Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		b.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// changes lists what differs from the commit in the worktree.
func (b *bench) changes() string {
	return b.shell(b.launch.Dir, "git status --porcelain --ignored -uall")
}

func (b *bench) check(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// testLog keeps an agent's stderr for a failed test. The agent may outlive the test by a moment.
type testLog struct{ t *testing.T }

func (l testLog) Write(line []byte) (int, error) {
	if l.t.Context().Err() == nil {
		l.t.Logf("stderr: %.400s", line)
	}
	return len(line), nil
}

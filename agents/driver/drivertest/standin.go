package drivertest

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"fanout/agents/driver"
)

// relay joins the process's stdio to the test, over descriptors 3 and 4. A line marked "!" goes to stderr.
const relay = `exec 5<&0
cat <&5 >&4 2>&- &
exec sh -c 'while IFS= read -r line; do
	case $line in !*) printf "%s\n" "${line#!}" >&2 ;; *) printf "%s\n" "$line" ;; esac
done; exit 7' <&3 4>&-`

// StandInExit is the code with which a stand-in exits.
const StandInExit = 7

// StandIn is a real process in an agent's place, whose lines the test reads and writes.
type StandIn struct {
	// Launch starts the stand-in under the program's name.
	Launch driver.Launch
	// Args and Env are what the driver meant for the agent.
	Args, Env []string

	t             *testing.T
	heard, stdout *os.File
	lines         *bufio.Reader
}

// NewStandIn prepares a stand-in for program.
func NewStandIn(t *testing.T, program string) *StandIn {
	t.Helper()
	bin := t.TempDir()
	if err := os.Symlink("/bin/sh", filepath.Join(bin, program)); err != nil {
		t.Fatal(err)
	}
	s := &StandIn{t: t}
	s.Launch = driver.Launch{
		Dir: t.TempDir(), Repo: t.TempDir(), Scratch: t.TempDir(), Tools: []string{"/bin/report", "mcp"},
		Env: []string{"PATH=" + bin + ":/usr/bin:/bin"}, Start: s.start,
	}
	return s
}

func (s *StandIn) start(cmd *exec.Cmd) error {
	input, stdout, err := os.Pipe()
	if err != nil {
		return err
	}
	heard, output, err := os.Pipe()
	if err != nil {
		return err
	}
	s.t.Cleanup(func() {
		for _, end := range []*os.File{input, stdout, heard, output} {
			_ = end.Close() // Exit may have closed it.
		}
	})
	s.Args, s.Env, s.heard, s.stdout, s.lines = cmd.Args, cmd.Env, heard, stdout, bufio.NewReader(heard)
	cmd.Args, cmd.ExtraFiles = []string{"sh", "-c", relay}, []*os.File{input, output}
	return cmd.Start()
}

// Expect reads the driver's next line, which must hold every fragment, and returns it.
func (s *StandIn) Expect(fragments ...string) string {
	s.t.Helper()
	if err := s.heard.SetReadDeadline(time.Now().Add(Timeout)); err != nil {
		s.t.Fatal(err)
	}
	line, err := s.lines.ReadString('\n')
	if err != nil {
		s.t.Fatalf("waiting for a line with %q: %v", fragments, err)
	}
	for _, fragment := range fragments {
		if !strings.Contains(line, fragment) {
			s.t.Fatalf("the driver wrote %.1000s\nwhich lacks %.200s", line, fragment)
		}
	}
	return line
}

// Say writes lines as the agent. Line breaks within one are only for the test's reader.
func (s *StandIn) Say(lines ...string) {
	s.t.Helper()
	for _, line := range lines {
		if _, err := fmt.Fprintln(s.stdout, strings.ReplaceAll(line, "\n", "")); err != nil {
			s.t.Fatal(err)
		}
	}
}

// Log writes a line to the agent's stderr.
func (s *StandIn) Log(line string) { s.t.Helper(); s.Say("!" + line) }

// Reply answers a JSON-RPC request with a member such as `"result":{}`.
func (s *StandIn) Reply(request, member string) {
	s.t.Helper()
	var r struct{ ID json.RawMessage }
	if err := json.Unmarshal([]byte(request), &r); err != nil {
		s.t.Fatal(err)
	}
	s.Say(fmt.Sprintf(`{"id":%s,%s}`, r.ID, member))
}

// Exit ends the process.
func (s *StandIn) Exit() {
	s.t.Helper()
	if err := s.stdout.Close(); err != nil {
		s.t.Fatal(err)
	}
}

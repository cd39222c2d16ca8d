package cli

import (
	"bytes"
	"encoding/json"
	"os"

	"github.com/urfave/cli/v2"

	"fanout/cmd/dashboard"
	"fanout/internal/fault"
	"fanout/orchestrate/project"
)

func watchStatus(c *cli.Context, p *project.Project) error {
	keys, err := p.Keys(c.Args().Slice())
	if err != nil {
		return err
	}
	scope := dashboard.Scope{All: c.Bool("all")}
	for _, key := range keys {
		scope.Names = append(scope.Names, key.String())
	}
	// Our connection would keep an engine alive for as long as we watch.
	p.Close()
	switch {
	case c.Bool("json"):
		return dashboard.Follow(c.Context, p.Home, scope, printChanges())
	case !isTerminal(os.Stdin) || !isTerminal(os.Stdout) || os.Getenv("TERM") == "dumb":
		return fault.Inputf("status --watch needs a terminal; add --json for a line of JSON at each change, or use: git fanout wait")
	}
	return dashboard.Show(c.Context, p.Home, scope, colours(os.Stdout))
}

// printChanges returns a function that prints a snapshot on one line, unless it is the same as the last.
func printChanges() func(dashboard.Snapshot) error {
	var last []byte
	return func(snapshot dashboard.Snapshot) error {
		var indented, line bytes.Buffer
		if err := writeJSON(&indented, snapshot); err != nil {
			return err
		}
		if err := json.Compact(&line, indented.Bytes()); err != nil || bytes.Equal(line.Bytes(), last) {
			return err
		}
		last = line.Bytes()
		_, err := os.Stdout.Write(append(last, '\n'))
		return err
	}
}

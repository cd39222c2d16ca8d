package cli

import (
	"bytes"
	"os"

	"github.com/urfave/cli/v2"

	"fanout/cmd/dashboard"
	"fanout/internal/fault"
	"fanout/orchestrate"
	"fanout/orchestrate/report"
	"fanout/refs"
)

func watchStatus(c *cli.Context, status report.Status) error {
	// The command's own service would keep an engine alive for as long as we watch.
	lasting := orchestrate.New(orchestrate.Options{})
	switch {
	case c.Bool("json"):
		return lasting.Snapshots(c.Context, status, printChanges(), func(refs.Key) {})
	case !isTerminal(os.Stdin) || !isTerminal(os.Stdout) || os.Getenv("TERM") == "dumb":
		return fault.Inputf("status --watch needs a terminal; add --json for a line of JSON at each change, or use: git fanout wait")
	}
	return dashboard.Show(c.Context, lasting, status, colours(os.Stdout))
}

// printChanges returns a function that prints a snapshot on one line, unless it is the same as the last.
func printChanges() func(orchestrate.Snapshot) error {
	var last []byte
	return func(snapshot orchestrate.Snapshot) error {
		line, err := jsonLine(snapshot)
		if err != nil || bytes.Equal(line, last) {
			return err
		}
		last = line
		_, err = os.Stdout.Write(line)
		return err
	}
}

// Command git-fanout runs coding agents on a list of tasks in parallel, and lands their work.
package main

import (
	"os"

	"fanout/cmd/cli"
)

func main() { os.Exit(cli.Main(os.Args)) }

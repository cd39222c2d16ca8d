package cli

import (
	"bufio"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"fanout/cmd/render"
	"fanout/internal/text"
	"fanout/orchestrate/gems"
)

func gemsCommand() *cli.Command {
	changes := func(said string, change func(string) (gems.Gem, error)) cli.ActionFunc {
		return takes(1, 1, func(c *cli.Context) error {
			gem, err := change(c.Args().First())
			if err != nil {
				return err
			}
			return result(c, gem, func(page *render.Page) { page.Line("%s %s (%s)", said, gem.Name, gem.Path) })
		})
	}
	return &cli.Command{
		Name: "gems", Usage: "list the open projects, which a task can name as its gem", Flags: []cli.Flag{jsonFlag()},
		Subcommands: []*cli.Command{
			{Name: "open", Usage: "add a folder to the list", ArgsUsage: "PATH", Flags: []cli.Flag{jsonFlag()}, Action: changes("opened", gems.Open)},
			{Name: "close", Usage: "take a gem off the list", ArgsUsage: "NAME", Flags: []cli.Flag{jsonFlag()}, Action: changes("closed", gems.Close)},
		},
		Action: func(c *cli.Context) error {
			if c.Args().Present() {
				return unknownCommand(c.Command.Subcommands)(c)
			}
			open, err := gems.List()
			if err != nil {
				return err
			}
			return result(c, map[string]any{"gems": open}, func(page *render.Page) {
				var rows [][]string
				for _, gem := range open {
					rows = append(rows, []string{gem.Name, gem.Path})
				}
				page.Table(rows)
				if len(open) == 0 {
					page.Line("no gem is open; open one with: git fanout gems open PATH")
				}
			})
		},
	}
}

// chooseGem asks the person at the terminal which gem they meant.
func chooseGem(ambiguous *gems.Ambiguous) (gems.Gem, error) {
	if !canAsk() {
		return gems.Gem{}, ambiguous
	}
	progress("Which gem is %q?", ambiguous.Name)
	for i, gem := range ambiguous.Candidates {
		progress("  %d) %s  %s", i+1, gem.Name, gem.Path)
	}
	answer := askLine("Number or name: ")
	for i, gem := range ambiguous.Candidates {
		if answer == strconv.Itoa(i+1) || answer == gem.Name {
			return gem, nil
		}
	}
	return gems.Gem{}, ambiguous
}

var typed = bufio.NewReader(os.Stdin)

func askLine(prompt string) string {
	fmt.Fprint(os.Stderr, text.Safe(prompt))
	line, _ := typed.ReadString('\n')
	return strings.TrimSpace(line)
}

func confirm(question string) bool {
	answer := strings.ToLower(askLine(question + " [y/N] "))
	return answer == "y" || answer == "yes"
}

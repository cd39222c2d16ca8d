package cli

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"fanout/cmd/render"
	"fanout/internal/fault"
	"fanout/internal/settings"
	"fanout/internal/text"
	"fanout/orchestrate/draft"
)

func hostsCommand() *cli.Command {
	return &cli.Command{
		Name: "hosts", Usage: "show which of the hosts in your config can take work", Flags: []cli.Flag{jsonFlag()},
		Action: func(c *cli.Context) error {
			if c.Args().Present() {
				return unknownCommand(c.Command.Subcommands)(c)
			}
			chosen, err := settings.Load("")
			if err != nil {
				return fault.Input(err)
			}
			return printHosts(c, draft.Hosts(c.Context, &chosen))
		},
		Subcommands: []*cli.Command{{
			Name: "wake", Usage: "run a host's wake command, and wait until the host answers", ArgsUsage: "NAME",
			Flags: []cli.Flag{&cli.DurationFlag{Name: "timeout", Usage: "give up after this long", Value: 5 * time.Minute}, jsonFlag()},
			Action: takes(1, 1, func(c *cli.Context) error {
				chosen, err := settings.Load("")
				if err != nil {
					return fault.Input(err)
				}
				ctx, cancel := context.WithTimeout(c.Context, c.Duration("timeout"))
				defer cancel()
				info, err := draft.WakeHost(ctx, &chosen, strings.ToLower(c.Args().First()))
				if err != nil {
					return err
				}
				return printHosts(c, []draft.HostInfo{info})
			}),
		}},
	}
}

func printHosts(c *cli.Context, hosts []draft.HostInfo) error {
	return result(c, map[string]any{"hosts": hosts}, func(page *render.Page) {
		var rows [][]string
		for _, host := range hosts {
			fit := "reachable, with " + cmp.Or(strings.Join(host.Agents, ", "), "no agent: it can only run commands")
			rows = append(rows, []string{host.Name, host.Kind, text.Count(host.Jobs, "job"), cmp.Or(host.Detail, fit)})
		}
		page.Table(rows)
		if len(hosts) == 0 {
			page.Line("no host is defined; add a [hosts.NAME] table to %s/config.toml", settings.UserDir())
		}
	})
}

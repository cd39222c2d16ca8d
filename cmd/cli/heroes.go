package cli

import (
	"cmp"
	"strings"

	"github.com/urfave/cli/v2"

	"fanout/agents/quest"
	"fanout/cmd/render"
	"fanout/internal/fault"
	"fanout/internal/text"
	"fanout/orchestrate"
	"fanout/orchestrate/court"
	"fanout/orchestrate/project"
)

func heroesCommand() *cli.Command {
	return &cli.Command{
		Name: "heroes", Usage: "list the heroes: the project's, over your own, over the built-in ones", Flags: []cli.Flag{jsonFlag()},
		Action: starts(0, 0, func(c *cli.Context, p *project.Project) error {
			heroes, err := court.LibraryOf(p).Heroes()
			if err != nil {
				return fault.Input(err)
			}
			return result(c, map[string]any{"heroes": heroes}, func(page *render.Page) {
				var rows [][]string
				for _, hero := range heroes {
					rows = append(rows, []string{hero.Name, hero.RoleName, hero.Source, text.Line(hero.Instructions, 60)})
				}
				page.Table(rows)
			})
		}),
	}
}

func partyCommand() *cli.Command {
	list := starts(0, 0, func(c *cli.Context, p *project.Project) error {
		parties, err := court.LibraryOf(p).Parties()
		if err != nil {
			return fault.Input(err)
		}
		return result(c, map[string]any{"parties": parties}, func(page *render.Page) {
			for _, party := range parties {
				page.Line("%s: %s", party.Name, strings.Join(party.Heroes, ", "))
			}
			if len(parties) == 0 {
				page.Line("no party yet; save one with: git fanout party create NAME --heroes a,b")
			}
		})
	})
	changes := func(said string, change func(court.Library, court.Party) error) cli.ActionFunc {
		return starts(1, 1, func(c *cli.Context, p *project.Project) error {
			party := court.Party{Name: c.Args().First(), Heroes: names(c.StringSlice("heroes")...)}
			if err := change(court.LibraryOf(p), party); err != nil {
				return fault.Input(err)
			}
			return result(c, party, func(page *render.Page) { page.Line("%s party %s", said, party.Name) })
		})
	}
	return &cli.Command{
		Name: "party", Usage: "keep rosters of heroes, for quests",
		Subcommands: []*cli.Command{{
			Name: "create", Usage: "save a roster", ArgsUsage: "NAME",
			Flags:  []cli.Flag{&cli.StringSliceFlag{Name: "heroes", Usage: "its heroes, separated by commas"}, jsonFlag()},
			Action: changes("saved", court.Library.SaveParty),
		}, {
			Name: "list", Usage: "list the rosters", Flags: []cli.Flag{jsonFlag()}, Action: list,
		}, {
			Name: "delete", Usage: "remove a roster", ArgsUsage: "NAME", Flags: []cli.Flag{jsonFlag()},
			Action: changes("deleted", func(library court.Library, party court.Party) error { return library.DeleteParty(party.Name) }),
		}},
	}
}

func questCommand() *cli.Command {
	return &cli.Command{
		Name: "quest", Usage: "seat a party as peers in one chat, with no leader",
		Subcommands: []*cli.Command{{
			Name: "start", Usage: "seat a party; git fanout log shows what they say", ArgsUsage: "GOAL",
			Flags: append([]cli.Flag{
				&cli.StringFlag{Name: "party", Usage: "the party to seat"},
				&cli.IntFlag{Name: "turns", Usage: "how many messages the peers are given before you must speak", Value: 40}, jsonFlag(),
			}, settingFlags()...),
			Action: upToDate(1, -1, func(c *cli.Context, p *project.Project) error {
				flags, err := flagLayer(c)
				if err != nil || !c.IsSet("party") {
					return cmp.Or(err, fault.Inputf("name the party with --party; git fanout party list shows them"))
				}
				return printCourt(c)(court.StartQuest(p, words(c, 0), c.String("party"), c.Int("turns"), flags))
			}),
		}, {
			Name: "say", Usage: "speak to one peer, or to all, which gives them their turns again", ArgsUsage: "[TARGET] TEXT",
			Action: inProject(1, -1, func(c *cli.Context, p *project.Project) error {
				target, message := addressed(c)
				return orchestrate.Say(p, cmp.Or(target, quest.Everyone), message)
			}),
		}, courtStatusCommand(), {
			Name: "end", Usage: "close the peers' seats, keeping their work under refs", Flags: []cli.Flag{jsonFlag()},
			Action: upToDate(0, 0, func(c *cli.Context, p *project.Project) error {
				keys, err := court.EndQuest(p)
				return reportActedOn(c, p, keys, err)
			}),
		}},
	}
}

func gauntletCommand() *cli.Command {
	return &cli.Command{
		Name: "gauntlet", Usage: "have a read-only crew of heroes audit a goal once, and report", ArgsUsage: "[GOAL]",
		Flags: append([]cli.Flag{withFlag(), profileFlag("gauntlet.json")}, runFlags()...),
		Action: upToDate(0, -1, func(c *cli.Context, p *project.Project) error {
			flags, err := flagLayer(c)
			if err != nil {
				return err
			}
			request, err := court.DraftGauntlet(p, words(c, 0), c.String("profile"), names(c.StringSlice("with")...), flags)
			if err != nil {
				return err
			}
			return runSwarm(c, p, request)
		}),
	}
}

package cli

import (
	"cmp"
	"strings"

	"github.com/urfave/cli/v2"

	"fanout/agents/quest"
	"fanout/cmd/render"
	"fanout/internal/fault"
	"fanout/internal/settings"
	"fanout/internal/text"
	"fanout/orchestrate"
	"fanout/orchestrate/court"
)

func inLibrary(least, most int, action func(*cli.Context, court.Library) error) cli.ActionFunc {
	return takes(least, most, func(c *cli.Context) error {
		library, err := do(c, court.OpenLibrary{})
		if err != nil {
			return err
		}
		return action(c, library)
	})
}

func heroesCommand() *cli.Command {
	return &cli.Command{
		Name: "heroes", Usage: "list the heroes: the project's, over your own, over the built-in ones", Flags: []cli.Flag{jsonFlag()},
		Action: inLibrary(0, 0, func(c *cli.Context, library court.Library) error {
			heroes, err := library.Heroes()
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
	list := inLibrary(0, 0, func(c *cli.Context, library court.Library) error {
		parties, err := library.Parties()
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
		return inLibrary(1, 1, func(c *cli.Context, library court.Library) error {
			party := court.Party{Name: c.Args().First(), Heroes: names(c.StringSlice("heroes")...)}
			if err := change(library, party); err != nil {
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
			Action: takesSettings(1, -1, func(c *cli.Context, flags settings.Layer) error {
				if !c.IsSet("party") {
					return fault.Inputf("name the party with --party; git fanout party list shows them")
				}
				_, err := showCourt(c, court.StartQuest{Goal: words(c, 0), Party: c.String("party"), Turns: c.Int("turns"), Flags: flags})
				return err
			}),
		}, {
			Name: "say", Usage: "speak to one peer, or to all, which gives them their turns again", ArgsUsage: "[TARGET] TEXT",
			Action: takes(1, -1, func(c *cli.Context) error {
				target, message := addressed(c)
				_, err := do(c, orchestrate.Say{Target: cmp.Or(target, quest.Everyone), Text: message})
				return err
			}),
		}, courtStatusCommand(), {
			Name: "end", Usage: "close the peers' seats, keeping their work under refs", Flags: []cli.Flag{jsonFlag()},
			Action: takes(0, 0, func(c *cli.Context) error { return showActedOn(c, court.EndQuest{}) }),
		}},
	}
}

func gauntletCommand() *cli.Command {
	return &cli.Command{
		Name: "gauntlet", Usage: "have a read-only crew of heroes audit a goal once, and report", ArgsUsage: "[GOAL]",
		Flags: append([]cli.Flag{withFlag(), profileFlag("gauntlet.json")}, runFlags()...),
		Action: takesSettings(0, -1, func(c *cli.Context, flags settings.Layer) error {
			return runSwarm(c, court.DraftGauntlet{Goal: words(c, 0), Profile: c.String("profile"), With: names(c.StringSlice("with")...), Flags: flags})
		}),
	}
}

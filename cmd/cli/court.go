package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"fanout/cmd/render"
	"fanout/internal/fault"
	"fanout/internal/text"
	"fanout/orchestrate/court"
	"fanout/orchestrate/project"
	"fanout/orchestrate/report"
	"fanout/refs"
)

func withFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "with", Usage: "a hero to add; may be repeated"}
}

func profileFlag(file string) cli.Flag {
	return &cli.StringFlag{Name: "profile", Usage: "a profile of .crystl/" + file, DefaultText: "default"}
}

func seatNobodyFlag() cli.Flag {
	return boolFlag("dry-run", "show who would be seated, and seat nobody")
}

// names splits a flag's values at commas.
func names(values ...string) []string {
	var all []string
	for name := range strings.SplitSeq(strings.Join(values, ","), ",") {
		name = strings.TrimSpace(name)
		if name != "" {
			all = append(all, name)
		}
	}
	return all
}

func courtCommand() *cli.Command {
	flags := func() []cli.Flag {
		return append([]cli.Flag{
			withFlag(), profileFlag("court.json"), boolFlag("here", "crown the agent that runs this command, and summon none"),
			seatNobodyFlag(), detachFlag(), jsonFlag(),
		}, settingFlags()...)
	}
	return &cli.Command{
		Name: "court", Usage: "convene a standing court: a crown to talk to, a hand that runs the work, and officers", ArgsUsage: "[GOAL]",
		Flags: flags(), Action: upToDate(0, -1, convene),
		Subcommands: []*cli.Command{{
			Name: "convene", Usage: "fill the seats that are empty", ArgsUsage: "[GOAL]", Flags: flags(), Action: upToDate(0, -1, convene),
		}, {
			Name: "add", Usage: "seat an officer", ArgsUsage: "HERO",
			Flags: agentFlags(&cli.StringFlag{Name: "charge", Usage: "the remit that it holds"}, seatNobodyFlag()),
			Action: upToDate(1, 1, func(c *cli.Context, p *project.Project) error {
				flags, err := flagLayer(c)
				if err != nil {
					return err
				}
				return printCourt(c)(court.AddOfficer(p, c.Args().First(), c.String("charge"), flags, c.Bool("dry-run")))
			}),
		}, {
			Name: "dismiss", Usage: "close an officer's seat, keeping its work under a ref", ArgsUsage: "NAME", Flags: []cli.Flag{jsonFlag()},
			Action: upToDate(1, 1, func(c *cli.Context, p *project.Project) error {
				keys, err := court.Dismiss(p, c.Args().First())
				return reportActedOn(c, p, keys, err)
			}),
		}, courtStatusCommand(), {
			Name: "end", Usage: "dismiss the officers, then the hand, and take the crown off",
			Flags:  []cli.Flag{boolFlag("keep-staff", "only take the crown off"), boolFlag("force", "do not ask first"), jsonFlag()},
			Action: upToDate(0, 0, endCourt),
		}},
	}
}

func courtStatusCommand() *cli.Command {
	return &cli.Command{
		Name: "status", Usage: "show who is seated", Flags: []cli.Flag{jsonFlag()},
		Action: upToDate(0, 0, func(c *cli.Context, p *project.Project) error {
			seated, err := court.Seated(p)
			return printCourt(c)(seated, nil, err)
		}),
	}
}

// printCourt returns what prints the result of a change to the seats. It fails if one that was just filled has no agent.
func printCourt(c *cli.Context) func(*court.Court, []string, error) error {
	return func(seated *court.Court, notices []string, err error) error {
		if err != nil {
			return err
		}
		for _, notice := range notices {
			progress("note: %s", notice)
		}
		if err := result(c, seated, func(page *render.Page) { page.Court(seated) }); err != nil {
			return err
		}
		for _, seat := range seated.Seats() {
			if seat.Status == refs.Failed && slices.Contains(seated.Seated, seat.Name) {
				return exit(report.Trouble)
			}
		}
		return nil
	}
}

func convene(c *cli.Context, p *project.Project) error {
	flags, err := flagLayer(c)
	if err != nil {
		return err
	}
	// Agents are costly to start over a slip of the finger.
	if hint := text.Suggest(words(c, 0), []string{"status", "convene", "dismiss"}); hint != "" && c.Command.Name == "court" && c.NArg() == 1 && len(words(c, 0)) > 4 {
		return fault.Inputf("unknown command %q%s For a court with that goal: git fanout court convene GOAL", words(c, 0), hint)
	}
	seated, notices, err := court.Convene(p, court.Convening{
		Goal: words(c, 0), Profile: c.String("profile"), With: names(c.StringSlice("with")...), Here: c.Bool("here"), DryRun: c.Bool("dry-run"), Flags: flags,
	})
	if err := printCourt(c)(seated, notices, err); err != nil {
		return err
	}
	_, inWorker := p.Caller()
	if inWorker || seated.DryRun || c.Bool("json") || c.Bool("detach") || !canAsk() || !isTerminal(os.Stdout) || seated.Crown.Status != refs.Running {
		return nil
	}
	crown, err := p.Find(seated.Crown.Name)
	if err != nil {
		return err
	}
	return attach(p, crown, false)
}

func endCourt(c *cli.Context, p *project.Project) error {
	seated, err := court.Seated(p)
	if err != nil {
		return err
	}
	if staff := seated.Staff(); len(staff) > 0 && !c.Bool("keep-staff") && !c.Bool("force") && !c.Bool("json") && canAsk() {
		answer := strings.ToLower(askLine(fmt.Sprintf("This closes %s. Go on? [y/N] ", strings.Join(staff, ", "))))
		if answer != "y" && answer != "yes" {
			return errors.New("the court stays as it is")
		}
	}
	dismissed, err := court.EndCourt(p, c.Bool("keep-staff"))
	if err != nil {
		return err
	}
	if crown := seated.Crown; crown != nil && crown.Status != "" {
		progress("%s is uncrowned, and keeps its conversation; close it with: git fanout drop %[1]s", crown.Name)
	} else if crown == nil && seated.Hand == nil {
		progress("no court is convened")
	}
	if seated.Workers > 0 && !c.Bool("keep-staff") {
		progress("the hand leaves %s unfinished, for you to see to: git fanout status", text.Count(seated.Workers, "task"))
	}
	found, err := report.On(p, dismissed, nil)
	if err != nil || len(dismissed) == 0 && !c.Bool("json") {
		return err
	}
	return printReport(c, found, (*render.Page).Report, report.Well)
}

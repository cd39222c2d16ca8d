package cli

import (
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"fanout/cmd/render"
	"fanout/internal/fault"
	"fanout/internal/settings"
	"fanout/internal/text"
	"fanout/orchestrate"
	"fanout/orchestrate/court"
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
		Flags: flags(), Action: takesSettings(0, -1, convene),
		Subcommands: []*cli.Command{{
			Name: "convene", Usage: "fill the seats that are empty", ArgsUsage: "[GOAL]", Flags: flags(), Action: takesSettings(0, -1, convene),
		}, {
			Name: "add", Usage: "seat an officer", ArgsUsage: "HERO",
			Flags: agentFlags(&cli.StringFlag{Name: "charge", Usage: "the remit that it holds"}, seatNobodyFlag()),
			Action: takesSettings(1, 1, func(c *cli.Context, flags settings.Layer) error {
				_, err := showCourt(c, court.AddOfficer{Hero: c.Args().First(), Charge: c.String("charge"), Flags: flags, DryRun: c.Bool("dry-run")})
				return err
			}),
		}, {
			Name: "dismiss", Usage: "close an officer's seat, keeping its work under a ref", ArgsUsage: "NAME", Flags: []cli.Flag{jsonFlag()},
			Action: takes(1, 1, func(c *cli.Context) error { return showActedOn(c, court.Dismiss{Name: c.Args().First()}) }),
		}, courtStatusCommand(), {
			Name: "end", Usage: "dismiss the officers, then the hand, and take the crown off",
			Flags:  []cli.Flag{boolFlag("keep-staff", "only take the crown off"), boolFlag("force", "do not ask first"), jsonFlag()},
			Action: takes(0, 0, endCourt),
		}},
	}
}

func courtStatusCommand() *cli.Command {
	return &cli.Command{
		Name: "status", Usage: "show who is seated", Flags: []cli.Flag{jsonFlag()},
		Action: takes(0, 0, func(c *cli.Context) error { return show(c, court.Status{}, (*render.Page).Court) }),
	}
}

// showCourt makes a request that fills seats, and prints the court. It fails if one that was just filled has no agent.
func showCourt(c *cli.Context, request orchestrate.Request[*court.Court]) (*court.Court, error) {
	seated, err := do(c, request)
	if err != nil {
		return nil, err
	}
	printNotices(seated.Notices)
	return seated, judged(c, seated, seated.Health(), func(page *render.Page) { page.Court(seated) })
}

func convene(c *cli.Context, flags settings.Layer) error {
	// A mistyped subcommand must not be taken for a goal, and start agents.
	if hint := text.Suggest(words(c, 0), []string{"status", "convene", "dismiss"}); hint != "" && c.Command.Name == "court" && c.NArg() == 1 && len(words(c, 0)) > 4 {
		return fault.Inputf("unknown command %q%s For a court with that goal: git fanout court convene GOAL", words(c, 0), hint)
	}
	seated, err := showCourt(c, court.Convene{
		Goal: words(c, 0), Profile: c.String("profile"), With: names(c.StringSlice("with")...), Here: c.Bool("here"), DryRun: c.Bool("dry-run"), Flags: flags,
	})
	if err != nil || seated.ByWorker || seated.DryRun || c.Bool("json") || c.Bool("detach") || !canAsk() || !isTerminal(os.Stdout) || seated.Crown.Status != refs.Running {
		return err
	}
	return attach(c, seated.Crown.Name, false)
}

func endCourt(c *cli.Context) error {
	request := court.End{KeepStaff: c.Bool("keep-staff")}
	if !c.Bool("force") && !c.Bool("json") && canAsk() {
		request.Confirm = func(staff []string) bool { return confirm("This closes " + strings.Join(staff, ", ") + ". Go on?") }
	}
	ended, err := do(c, request)
	if err != nil {
		return err
	}
	if crown := ended.Before.Crown; crown != nil && crown.Status != "" {
		progress("%s is uncrowned, and keeps its conversation; close it with: git fanout drop %[1]s", crown.Name)
	} else if crown == nil && ended.Before.Hand == nil {
		progress("no court is convened")
	}
	if ended.Before.Workers > 0 && !request.KeepStaff {
		progress("the hand leaves %s unfinished, for you to see to: git fanout status", text.Count(ended.Before.Workers, "task"))
	}
	if len(ended.Dismissed.Tasks) == 0 && !c.Bool("json") {
		return nil
	}
	return printReport(c, ended.Dismissed, (*render.Page).Report, report.Well)
}

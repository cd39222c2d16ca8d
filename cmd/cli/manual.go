package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"fanout/internal/settings"
)

// manualCommand writes the command tree down, for make docs and make install.
func manualCommand() *cli.Command {
	return &cli.Command{
		Name: "manual", Hidden: true, Flags: []cli.Flag{boolFlag("roff", "write the man page instead of Markdown")},
		Action: func(c *cli.Context) error {
			var out typesetter = markdown{}
			if c.Bool("roff") {
				out = roff{}
			}
			writeManual(out, c.App)
			return nil
		},
	}
}

// typesetter prints the parts of a manual in one format.
type typesetter interface {
	title(summary string)
	section(name string)
	command(name, synopsis string)
	paragraph(text string)
	// terms prints pairs of a term and its meaning.
	terms(heading string, pairs [][2]string)
}

func writeManual(out typesetter, app *cli.App) {
	out.title(app.Usage)
	out.paragraph("Each task runs under its own coding agent, on its own branch and worktree, and finished work lands on your branch in dependency order. " +
		"Try git fanout demo, which needs no agent.\n" +
		"Flags may follow arguments. Results go to stdout, and progress to stderr. A TASK is an id, which means the newest task of that id, or RUN/ID.")
	category := ""
	for _, command := range app.VisibleCommands() {
		if command.Category != category {
			category = command.Category
			out.section(strings.TrimLeft(category, "0123456789. "))
		}
		writeCommand(out, command, command.Name)
	}
	out.section("Settings")
	out.paragraph("A setting and its flag share a name. Flags override the plan, then .crystl.toml at the top of the checkout, then ~/.config/git-fanout/config.toml.")
	out.terms("flag", flagTerms(settingFlags()))
	out.section("Exit status")
	out.terms("code", [][2]string{
		{"0", "all is well"}, {"1", "something failed or is blocked"},
		{"2", "bad usage or input, and nothing was changed"}, {"3", "not finished, or a person is needed"},
	})
}

func writeCommand(out typesetter, command *cli.Command, name string) {
	flags, subcommands := command.VisibleFlags(), command.VisibleCommands()
	synopsis := "git fanout " + name
	if len(flags) > 0 {
		synopsis += " [FLAG...]"
	}
	synopsis = strings.TrimSpace(synopsis + " " + command.ArgsUsage)
	if len(subcommands) > 0 && command.ArgsUsage == "" {
		synopsis += " COMMAND"
	}
	out.command(name, synopsis)
	out.paragraph(strings.TrimSpace(sentence(command.Usage) + "\n" + command.Description))
	own := slices.DeleteFunc(slices.Clone(flags), func(flag cli.Flag) bool { return slices.Contains(settings.Names(), flag.Names()[0]) })
	if len(flags)-len(own) == len(settings.Keys()) {
		out.paragraph("It also takes each flag under Settings.")
		flags = own
	}
	if len(flags) > 0 {
		out.terms("flag", flagTerms(flags))
	}
	for _, sub := range subcommands {
		writeCommand(out, sub, name+" "+sub.Name)
	}
}

func sentence(usage string) string {
	if usage == "" {
		return ""
	}
	return strings.ToUpper(usage[:1]) + usage[1:] + "."
}

func flagTerms(flags []cli.Flag) (pairs [][2]string) {
	for _, flag := range flags {
		// The parser's own help line has the names, the kind of value and the default.
		names, meaning, _ := strings.Cut(flag.String(), "\t")
		if once, _, repeats := strings.Cut(names, " [ "); repeats {
			names, meaning = once, meaning+"; may be repeated"
		}
		pairs = append(pairs, [2]string{strings.ReplaceAll(names, " value", " VALUE"), meaning})
	}
	return pairs
}

type markdown struct{}

func (markdown) escape(text string) string {
	return strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`, "~", `\~`, "$", `\$`).Replace(text)
}

func (markdown) title(string) {
	fmt.Print("# Commands\n\n<!-- Generated from the program by make docs. -->\n")
}

func (markdown) section(name string) { fmt.Printf("\n## %s\n", name) }

func (markdown) command(name, synopsis string) {
	fmt.Printf("\n### %s\n\n```text\n%s\n```\n", name, synopsis)
}

func (m markdown) paragraph(text string) { fmt.Printf("\n%s\n", m.escape(text)) }

func (m markdown) terms(heading string, pairs [][2]string) {
	fmt.Printf("\n| %s | meaning |\n|---|---|\n", heading)
	for _, pair := range pairs {
		fmt.Printf("| `%s` | %s |\n", pair[0], m.escape(pair[1]))
	}
}

type roff struct{}

// escape keeps text from being read as requests, and hyphens as what the user types.
func (roff) escape(text string) string {
	return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`, "~", `\(ti`, "\n", "\n\\&").Replace(text)
}

func (r roff) title(summary string) {
	fmt.Printf(".TH GIT\\-FANOUT 1 \"\" \"git\\-fanout %s\" \"Git Manual\"\n.nh\n.ad l\n.SH NAME\ngit\\-fanout \\- %s\n", version(), summary)
	fmt.Print(".SH SYNOPSIS\n\\fBgit fanout\\fR COMMAND [FLAG...] [ARGUMENT...]\n")
	r.section("Description")
}

func (roff) section(name string) { fmt.Printf(".SH %q\n", strings.ToUpper(name)) }

func (r roff) command(_, synopsis string) { fmt.Printf(".SS\n%s\n", r.escape(synopsis)) }

func (r roff) paragraph(text string) { fmt.Printf(".PP\n%s\n", r.escape(text)) }

func (r roff) terms(_ string, pairs [][2]string) {
	for _, pair := range pairs {
		fmt.Printf(".TP\n\\fB%s\\fR\n%s\n", r.escape(pair[0]), r.escape(pair[1]))
	}
}

package cli

import (
	"context"
	"embed"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"fanout/internal/settings"
	"fanout/orchestrate"
	"fanout/orchestrate/draft"
	"fanout/orchestrate/plan"
	"fanout/orchestrate/report"
	"fanout/refs"
)

// The scripts know no command. They ask "completion words", which reads the command tree.
//
//go:embed completions
var completions embed.FS

func completionCommand() *cli.Command {
	command := &cli.Command{Name: "completion", Usage: "print the script with which a shell completes commands, flags and task ids"}
	for _, shell := range []string{"bash", "zsh", "fish"} {
		command.Subcommands = append(command.Subcommands, &cli.Command{Name: shell, Usage: "print the script for " + shell, Action: func(*cli.Context) error {
			script, err := completions.ReadFile("completions/git-fanout." + shell)
			if err == nil {
				_, err = os.Stdout.Write(script)
			}
			return err
		}})
	}
	command.Subcommands = append(command.Subcommands, &cli.Command{Name: "words", Hidden: true, Action: func(c *cli.Context) error {
		if typed := c.Args().Slice(); len(typed) > 0 {
			current := typed[len(typed)-1]
			for _, offer := range offers(c.App.Commands, typed[:len(typed)-1], current) {
				if offer == anyFile || strings.HasPrefix(offer, current) {
					fmt.Println(offer)
				}
			}
		}
		return nil
	}})
	return command
}

// anyFile tells the shell to complete file names too. Any other offer is a word, perhaps with a tab and its meaning.
const anyFile = ":files"

// offers lists what may follow the words before the current one.
func offers(commands []*cli.Command, before []string, current string) (all []string) {
	command, operands := &cli.Command{Subcommands: commands}, 0
	awaited := ""
	for _, word := range before {
		switch sub := command.Command(word); {
		case awaited != "":
			awaited = ""
		case strings.HasPrefix(word, "-") && word != "-":
			awaited = valuedFlag(command, word)
		case sub != nil && operands == 0:
			command = sub
		default:
			operands++
		}
	}
	flag, _, joined := strings.Cut(current, "=")
	switch {
	case awaited != "":
		return flagValues(awaited)
	case strings.HasPrefix(current, "-") && joined:
		for _, value := range flagValues(valuedFlag(command, flag)) {
			if value != anyFile {
				value = flag + "=" + value
			}
			all = append(all, value)
		}
		return all
	case strings.HasPrefix(current, "-"):
		for _, flag := range command.VisibleFlags() {
			all = append(all, "--"+flag.Names()[0]+"\t"+flag.(cli.DocGenerationFlag).GetUsage())
		}
		return all
	case operands == 0:
		for _, sub := range command.VisibleCommands() {
			all = append(all, sub.Name+"\t"+sub.Usage)
		}
	}
	return append(all, operandValues(strings.Fields(command.ArgsUsage), operands)...)
}

// valuedFlag is the name of the flag that a word is, if that takes a value.
func valuedFlag(command *cli.Command, word string) string {
	for _, flag := range command.Flags {
		if slices.Contains(flag.Names(), strings.TrimLeft(word, "-")) && flag.(cli.DocGenerationFlag).TakesValue() {
			return flag.Names()[0]
		}
	}
	return ""
}

func flagValues(name string) []string {
	switch name {
	case "approval":
		return []string{string(settings.Smart), string(settings.AskAll), string(settings.ApproveAll)}
	case "isolation":
		return []string{string(settings.Isolated), string(settings.Shared), string(settings.Auto)}
	case "strategy":
		return []string{string(settings.Merge), string(settings.Squash)}
	case "task":
		return onlyIDs(known().Tasks)
	case "rule":
		return []string{string(refs.FirstPass), string(refs.RankAll), string(refs.BestOf)}
	case "agent":
		return onlyIDs(agentNames())
	}
	return []string{anyFile}
}

// operandValues goes by the name that a command's usage gives to its nth operand.
func operandValues(usage []string, n int) (values []string) {
	if last := len(usage) - 1; last >= 0 && strings.Contains(usage[last], "...") {
		n = min(n, last)
	}
	if n >= len(usage) {
		return nil
	}
	for name := range strings.SplitSeq(strings.Trim(usage[n], "[]."), "|") {
		switch name {
		case "TASK":
			values = append(values, onlyIDs(known().Tasks)...)
		case "ID":
			values = append(values, onlyIDs(known().Approvals)...)
		case "RUN":
			values = append(values, onlyIDs(known().Runs)...)
		case "PLAN", "FILE", "FOLDER", "PATH":
			values = append(values, anyFile)
		}
	}
	return values
}

// known reads ids from the records, starting no engine.
func known() report.Known {
	ids, _ := orchestrate.Peek(context.Background(), service, report.Names{})
	return ids
}

// onlyIDs leaves out all else, since a fetched record or a project's settings may hold anything.
func onlyIDs(ids []string) []string {
	return slices.DeleteFunc(ids, func(id string) bool { return plan.CheckID(id) != nil })
}

func agentNames() (names []string) {
	agents, _ := draft.AgentsAt(".")
	for _, agent := range agents {
		names = append(names, agent.Name)
	}
	return names
}

package cli

import (
	"errors"

	"github.com/urfave/cli/v2"

	"fanout/cmd/render"
	"fanout/hooks"
	"fanout/orchestrate"
)

func setupCommands() []*cli.Command {
	return []*cli.Command{{
		Name: "hooks", Usage: "add or remove the git hooks that hurry tasks along",
		Subcommands: []*cli.Command{
			{Name: "install", Usage: "add our part to the hooks, beside what is there", Flags: []cli.Flag{jsonFlag()}, Action: changeHooks(hooks.Install)},
			{Name: "uninstall", Usage: "leave the hooks as they were before", Flags: []cli.Flag{jsonFlag()}, Action: changeHooks(hooks.Uninstall)},
		},
	}}
}

func changeHooks(change func(hooks.Site) ([]string, error)) cli.ActionFunc {
	return inProject(0, 0, func(c *cli.Context, project *orchestrate.Project) error {
		site, err := project.HookSite()
		if err != nil {
			return err
		}
		changed, err := change(site)
		return errors.Join(err, result(c, map[string]any{"changed": append([]string{}, changed...)}, func(page *render.Page) {
			for _, file := range changed {
				page.Line("changed %s", file)
			}
			if len(changed) == 0 && err == nil {
				page.Line("nothing to change")
			}
		}))
	})
}

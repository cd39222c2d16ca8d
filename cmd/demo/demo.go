// Package demo holds the project and the plan that git fanout demo runs.
package demo

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"fanout/internal/fault"
	"fanout/internal/git"
	"fanout/orchestrate/report"
	"fanout/refs"
)

//go:embed project
var files embed.FS

// Plan is the plan's name in the project.
const Plan = "plan.toml"

// Introduction says what is about to happen.
const Introduction = `Five tasks change a small calculator, in parallel, behind its tests as the gate.
One waits for two others, and two rewrite the same line, so one of those cannot land.`

// Tour says what to try, given the repository and the task that conflicts.
const Tour = `
The conflict was meant: it is reported, and its work is safe on its branch. Look around:

  cd %s
  git log --graph --notes=fanout
  git fanout status
  git fanout diff %s
  git fanout conflicts
`

// Enter makes the project a new repository, in dir or else a scratch folder, and moves this process
// there. It shuts out the user's own settings, whose hooks, signing and agents the demo must not need.
func Enter(dir string) (_ string, err error) {
	if err := git.CheckVersion(); err != nil {
		return "", fault.Input(err)
	}
	if dir == "" {
		dir, err = os.MkdirTemp("", "fanout-demo-")
	} else if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return "", fault.Inputf("%s is not empty; name a new folder, or none", dir)
	}
	project, subErr := fs.Sub(files, "project")
	if err := errors.Join(err, subErr); err != nil {
		return "", err
	}
	if err := errors.Join(os.CopyFS(dir, project), os.Chdir(dir)); err != nil {
		return "", err
	}
	if dir, err = os.Getwd(); err != nil {
		return "", err
	}
	err = errors.Join(os.Setenv("GIT_CONFIG_GLOBAL", os.DevNull), os.Setenv("GIT_CONFIG_NOSYSTEM", "1"),
		os.Setenv("XDG_CONFIG_HOME", filepath.Join(dir, ".git")), os.Unsetenv("GIT_DIR"), os.Unsetenv("GIT_WORK_TREE"))
	return dir, errors.Join(err, git.Seed(dir, git.Person{Name: "Demo", Email: "demo@example.invalid"}, "Add a calculator"))
}

// Judge checks that the run went as the introduction says, and returns the task that conflicts.
func Judge(report report.Report) (conflicted string, err error) {
	for _, task := range report.Tasks {
		switch {
		case task.Status == refs.Completed:
		case task.Cause == refs.Conflicted && conflicted == "":
			conflicted = task.ID
		default:
			return "", fmt.Errorf("the demo did not go as it should: %s is %s", task.ID, task.Status)
		}
	}
	if conflicted == "" {
		return "", errors.New("the demo did not go as it should: no task conflicts")
	}
	return conflicted, nil
}

package request

import (
	"os"

	"fanout/agents"
	"fanout/internal/git"
	"fanout/internal/layout"
	"fanout/internal/proc"
	"fanout/internal/settings/document"
)

// Identify says who this process is to a repository. Clearing the environment does not hide a worker.
func Identify(home layout.Home) Caller {
	self, inWorker := agents.Self()
	caller := Caller{Agent: os.Getenv("FANOUT_EVENT") != "", Descendant: inWorker || proc.Owned(), Confined: os.Getenv(document.WithinVar) != ""}
	if inWorker && self.Quest == home.Quest() {
		caller.Guest = self.Home.Root
	}
	if key, ok := agents.Above(home); ok {
		caller.Worker = key.ID
		return caller
	}
	// A worker of another repository's run is a person to this one.
	if inWorker && self.Home != home && self.Quest != home.Quest() {
		return caller
	}
	// A gate runs the code that workers wrote.
	caller.Worker = os.Getenv(agents.TaskVar)
	if caller.Worker == "" && os.Getenv("FANOUT_ROOT") == home.Root {
		caller.Worker = "the gate"
	}
	return caller
}

// CallerEnv is our environment less what belongs to a hook, a worker or a daemon that we were called from.
func CallerEnv() []string { return proc.Unsetenv(agents.Anonymous(git.Environ()), git.QuietHooks) }

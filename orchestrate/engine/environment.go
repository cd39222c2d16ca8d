package engine

import (
	"bytes"
	"encoding/gob"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fanout/agents"
	"fanout/internal/disk"
	"fanout/internal/layout"
	"fanout/refs"
)

// environment is what a run was handed that may hold keys. It is on disk only while the run
// moves and an engine lives, for the next engine should that one be killed.
type environment struct {
	// env is that of the command that started the run, last resumed it, or woke it once it had none.
	env    []string
	tables agents.EnvTables
	stored bool
}

// storedEnv is an environment's file. It is not JSON, since a variable need not be text.
type storedEnv struct {
	Env    []string
	Tables agents.EnvTables
}

const lostEnv = "its run's environment is gone, since we do not keep it on disk"

func envDir(home layout.Home) string { return home.Runtime("env") }

// envLock is shared by all that may yet need a folder of environments: an engine, and the watchdog that would start the next.
func envLock(dir string) string { return dir + ".flock" }

func (e *Engine) envFile(run string) string { return filepath.Join(envDir(e.home), run) }

func splitEnv(env []byte) []string { return strings.Split(string(env), "\x00") }

func (e *Engine) loadEnv(run string) {
	var stored storedEnv
	if data, err := os.ReadFile(e.envFile(run)); err == nil && gob.NewDecoder(bytes.NewReader(data)).Decode(&stored) == nil {
		e.runs[run].environment = environment{env: stored.Env, tables: stored.Tables, stored: true}
	}
}

func (e *Engine) setEnv(run string, env []byte) {
	if state := e.runs[run]; state != nil && len(env) > 0 {
		state.env, state.stored = splitEnv(env), false
		e.storeEnv(run)
	}
}

// offerEnv gives a person's environment to the runs that have none.
func (e *Engine) offerEnv(env []byte) {
	for id, state := range e.runs {
		if state.env == nil && e.board[id].Unfinished() > 0 {
			e.setEnv(id, env)
		}
	}
}

// storeEnv writes a run's environment down while the run moves, and removes it once it rests.
func (e *Engine) storeEnv(run string) {
	state := e.runs[run]
	moves := slices.ContainsFunc(e.open, func(task *refs.Task) bool {
		return task.Run == run && !task.Status.Finished() && !task.Status.Stuck() && (task.Status != refs.Pending || len(task.After) == 0)
	})
	switch {
	case state == nil:
	case !moves:
		state.stored = false
		_ = os.Remove(e.envFile(run))
	case !state.stored && state.env != nil:
		var data bytes.Buffer
		logged(gob.NewEncoder(&data).Encode(storedEnv{state.env, state.tables}))
		logged(disk.WriteTransient(e.envFile(run), data.Bytes()))
		state.stored = true
	}
}

// env is a run's environment for work that is neither a worker nor a gate, and so can make do with ours.
func (e *Engine) env(run string) []string {
	if state := e.runs[run]; state != nil && state.env != nil {
		return state.env
	}
	return CallerEnv()
}

// ForgetEnvironments removes those that killed engines have left, in any of the user's repositories.
func ForgetEnvironments() {
	repositories, _ := os.ReadDir(layout.UserRuntime())
	for _, repository := range repositories {
		dir := filepath.Join(layout.UserRuntime(), repository.Name(), "env")
		if !disk.Exists(dir) {
			continue
		}
		if lock, err := disk.TryLock(envLock(dir)); err == nil {
			_ = os.RemoveAll(dir)
			_ = lock.Close()
		}
	}
}

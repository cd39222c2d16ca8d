package jobs

import (
	"bytes"
	"encoding/gob"
	"errors"
	"os"
	"path/filepath"

	"fanout/agents"
	"fanout/internal/disk"
	"fanout/internal/layout"
	"fanout/orchestrate/request"
)

// Environment is what a run was handed that may hold keys. It is on disk only while the run
// moves and an engine lives, for the next engine should that one be killed. Its file is not
// JSON, since a variable need not be text.
type Environment struct {
	// Env is that of the command that started the run, last resumed it, or woke it once it had none.
	Env    []string
	Tables agents.EnvTables
}

// Lost reports whether the run has no environment.
func (e Environment) Lost() bool { return e.Env == nil }

// OrOurs is the environment for work that is neither a worker nor a gate, and so can make do with ours.
func (e Environment) OrOurs() []string {
	if e.Lost() {
		return request.CallerEnv()
	}
	return e.Env
}

// EnvDir holds the environments of a repository's runs.
func EnvDir(home layout.Home) string { return home.Runtime("env") }

// KeepEnvironments returns a lock that keeps ForgetEnvironments off a repository for as long as any process has it open.
func KeepEnvironments(home layout.Home) (*os.File, error) { return disk.Share(EnvDir(home) + ".flock") }

// ForgetEnvironments removes those that killed engines have left, in any of the user's repositories.
func ForgetEnvironments() {
	repositories, _ := os.ReadDir(layout.UserRuntime())
	for _, repository := range repositories {
		dir := filepath.Join(layout.UserRuntime(), repository.Name(), "env")
		if !disk.Exists(dir) {
			continue
		}
		if lock, err := disk.TryLock(dir + ".flock"); err == nil {
			_ = os.RemoveAll(dir)
			_ = lock.Close()
		}
	}
}

func (j *Jobs) envFile(run string) string { return filepath.Join(EnvDir(j.home), run) }

func (j *Jobs) loadEnv(run string) (stored Environment) {
	if data, err := os.ReadFile(j.envFile(run)); err != nil || gob.NewDecoder(bytes.NewReader(data)).Decode(&stored) != nil {
		return Environment{}
	}
	return stored
}

func (j *Jobs) storeEnv(run string, env Environment) {
	var data bytes.Buffer
	logged(errors.Join(gob.NewEncoder(&data).Encode(env), j.home.MakeRuntime()))
	logged(disk.WriteTransient(j.envFile(run), data.Bytes()))
}

//go:build agents

package preset_test

import (
	"os"
	"path/filepath"
	"testing"

	"fanout/agents/preset"
	"fanout/internal/proc"
)

// Behind a wrapper its package is out of sight, so it has to be asked.
func TestTheCLITellsItsVersion(t *testing.T) {
	forEachAgent(t, func(b *bench) {
		// The wrapper replays its answer, which on a busy machine may take longer than we wait.
		b.shell(b.home, b.Program+" --version > version.txt")
		wrapper := filepath.Join(b.home, "bin", b.Program)
		b.check(os.WriteFile(wrapper, []byte("#!/bin/sh\ncat ~/version.txt\n"), 0o700))
		told, packaged := b.Installed(proc.Setenv(b.launch.Env, "PATH="+filepath.Dir(wrapper)+":/usr/bin:/bin")), b.Installed(b.launch.Env)
		if told != packaged || b.Support(told) != preset.Supported {
			b.Errorf("it says %q, its package says %q, and we work with %s", told, packaged, b.TestedVersions())
		}
	})
}

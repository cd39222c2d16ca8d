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
		program, err := proc.LookPath(b.launch.Env, b.Program)
		b.check(err)
		wrapper := filepath.Join(b.home, "bin", b.Program)
		b.check(os.WriteFile(wrapper, []byte("#!/bin/sh\nexec '"+program+"' \"$@\"\n"), 0o700))
		told, packaged := b.Installed(proc.Setenv(b.launch.Env, "PATH="+filepath.Dir(wrapper)+":/usr/bin:/bin")), b.Installed(b.launch.Env)
		if told != packaged || b.Support(told) != preset.Supported {
			b.Errorf("it says %q, its package says %q, and we work with %s", told, packaged, b.TestedVersions())
		}
	})
}

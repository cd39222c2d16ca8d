package skill

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// SandboxHint is a line for a failure that Codex's sandbox is likely to have caused, or else empty.
// No variable tells for sure: Codex sets the same ones for a command that it lets out.
func SandboxHint(err error) string {
	if os.Getenv("CODEX_THREAD_ID") == "" || !errors.Is(err, syscall.EROFS) && !errors.Is(err, fs.ErrPermission) {
		return ""
	}
	return "hint: git fanout cannot work inside Codex's sandbox; ask to run it outside, with sandbox_permissions \"require_escalated\"\n"
}

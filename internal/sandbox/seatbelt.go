package sandbox

import (
	"fmt"
	"strings"
)

const seatbeltProgram = "/usr/bin/sandbox-exec"

// seatbeltBase allows all but writing, signalling other processes, and having another program open something.
const seatbeltBase = `(version 1)
(allow default)
(deny file-write*)
(allow file-write* (literal "/dev/null") (literal "/dev/zero") (literal "/dev/tty") (literal "/dev/ptmx") (literal "/dev/dtracehelper") (regex #"^/dev/ttys[0-9]+$") (subpath "/dev/fd"))
(deny signal)
(allow signal (target same-sandbox))
(deny appleevent-send lsopen job-creation)
`

// seatbeltProfile words the rules for macOS, where the last that matches wins.
func seatbeltProfile(settled rules) string {
	var profile strings.Builder
	profile.WriteString(seatbeltBase)
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	for _, r := range settled {
		read, write := "allow", "deny"
		switch r.access {
		case hidden:
			read = "deny"
		case writable:
			write = "allow"
		}
		// A hidden folder's metadata stays readable, or no path through it could be resolved.
		where := `(subpath "` + escape.Replace(r.path) + `")`
		fmt.Fprintf(&profile, "(%s file-read-data %s)\n", read, where)
		fmt.Fprintf(&profile, "(%s network-outbound (remote unix-socket %s))\n", read, where)
		fmt.Fprintf(&profile, "(%s file-write* %s)\n", write, where)
	}
	return profile.String()
}

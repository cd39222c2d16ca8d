package hooks

import (
	"path/filepath"
	"regexp"
	"strings"

	"fanout/internal/text"
)

const (
	// header starts a file that we created, and folderNote follows it if we created the folder too.
	header     = "#!/bin/sh\n# Created by git fanout.\n"
	folderNote = "# So was this folder.\n"

	blockStart = "# >>> git fanout (to remove: git fanout hooks uninstall)\n"
	blockEnd   = "# <<< git fanout\n"
)

// blockBody finds the repository at run time, so that it survives a move and
// can be shared. It uses only builtins until it sees the marker, reads no
// input, and is safe in a script that runs under -e and -u.
const blockBody = `fanout_dir=${GIT_COMMON_DIR:-${GIT_DIR:-.git}}
if [ -f "$fanout_dir" ]; then read -r fanout_tmp fanout_dir <"$fanout_dir" || :; fi
if [ -f "$fanout_dir/commondir" ]; then
	read -r fanout_tmp <"$fanout_dir/commondir" || :
	case $fanout_tmp in /*) fanout_dir=$fanout_tmp ;; *) fanout_dir=$fanout_dir/$fanout_tmp ;; esac
fi
if [ -e "$fanout_dir"/{marker} ] && [ -z "${FANOUT_QUIET_HOOKS-}" ]; then
	fanout_tmp={program}
	case $fanout_tmp in /*) [ -x "$fanout_tmp" ] || fanout_tmp=git-fanout ;; esac
	("$fanout_tmp" hook {name} &) </dev/null >/dev/null 2>&1 || :
fi
unset fanout_dir fanout_tmp
`

// chainBody runs a hook that was moved aside. It keeps its name and depth, and
// gets a link to each of its old neighbours, so it finds what it looks for.
const chainBody = `# The hook that was here now runs from the folder beside this one.
here=${0%/*}
aside=$here/../{aside}
for file in "$here"/* "$here"/.[!.]*; do
	if [ -e "$file" ] && [ ! -e "$aside/${file##*/}" ]; then
		ln -s ../{folder}/"${file##*/}" "$aside/" 2>/dev/null
	fi
done
if [ -x "$aside/{name}" ]; then exec "$aside/{name}" "$@"; fi
`

func (f *folder) fill(template, name string) string {
	program := f.Program
	if f.versioned || program == "" {
		program = "git-fanout" // This machine's paths are not for committing.
	}
	marker := filepath.Join(filepath.Base(filepath.Dir(f.Marker)), filepath.Base(f.Marker))
	return strings.NewReplacer(
		"{name}", name,
		"{program}", text.Quote(program),
		"{marker}", text.Quote(marker),
		"{folder}", text.Quote(filepath.Base(f.Dir)),
		"{aside}", text.Quote(filepath.Base(f.aside())),
	).Replace(template)
}

func (f *folder) block(name string) string { return blockStart + f.fill(blockBody, name) + blockEnd }

// cutBlock returns what is around our block.
func cutBlock(content string) (before, after string, found bool) {
	before, rest, started := strings.Cut(content, blockStart)
	_, after, ended := strings.Cut(rest, blockEnd)
	return before, after, started && ended
}

// calls reports whether a hook pokes us, through our block or a line that the user added.
func calls(content, name string) bool {
	_, _, found := cutBlock(content)
	return found || strings.Contains(content, "fanout hook "+name)
}

// cutShebang splits a shell script where our block can go: ahead of any exit or exec.
// It leaves out a script that hands itself to another language, which could not read the block.
func cutShebang(content string) (shebang, rest string, ok bool) {
	shebang = regexp.MustCompile(`^#! *(\S*/env +|\S*/)(ba|da|k|z)?sh( +-[eux]+)* *\n`).FindString(content)
	polyglot := regexp.MustCompile(`exec.*\s"?\$\{?0\}?"?\s|\x00`).MatchString(content)
	return shebang, content[len(shebang):], shebang != "" && !polyglot
}

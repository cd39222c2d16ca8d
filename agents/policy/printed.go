package policy

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"fanout/agents/policy/scan"
)

// These stand for what a command prints, where its kind is known though its text is not.
const (
	// someFile is a name that a search has found, and everyFile one from a search that leaves nothing out.
	someFile   = "…"
	everyFile  = "……"
	someNumber = "1000"
	// lastJob is the process that the line itself has started.
	lastJob = "%1"
)

func listsFiles(printed string) bool {
	return strings.HasSuffix(printed, someFile) && !strings.Contains(printed, unknown)
}

// prints returns what a command that has been allowed writes, so that "$(...)" and xargs can be judged. It is unknown for most.
func (j *judge) prints(name string, args []string) string {
	operands := scan.Operands(args, "-n -c -k -t -d -f -A -B -C -m -e -g")
	has := func(options string) bool {
		return slices.ContainsFunc(args, func(arg string) bool { return hasOption(arg, options) })
	}
	switch {
	case name == "echo" && !strings.Contains(strings.Join(args, ""), `\`) && !has("neE"):
		return strings.Join(args, " ")
	case name == "cat" && len(args) == 0:
		return j.input
	case name == "pwd":
		return j.dir
	case name == "mktemp":
		return j.tempName(args)
	case name == "dirname" && len(args) == 1:
		return filepath.Dir(args[0])
	case name == "basename" && len(operands) > 0:
		return filepath.Base(operands[0])
	case scan.Among("which command", name) && len(operands) == 1:
		return "/usr/bin/" + filepath.Base(operands[0])
	case scan.Among("wc date seq nproc id expr", name) && !strings.ContainsAny(strings.Join(args, ""), "/"+unknown):
		return someNumber
	case name == "cut" && scan.Among("-d:-f1 -f1-d:", strings.Join(args, "")) && j.input == numberedLines:
		return someNumber
	case name == "find":
		return j.found(args)
	case name == "ls" && !has("l"):
		return j.below(operands)
	case scan.Among("grep egrep rg", name) && (has("l") || slices.Contains(args, "--files")):
		return j.below(operands[min(1, len(operands)):])
	case scan.Among("grep egrep rg", name) && has("n"):
		return numberedLines
	case scan.Among("head tail sort uniq", name) && len(operands) == 0, name == "grep" && len(operands) <= 1 && !has("o"):
		return j.input
	}
	return printedByName(name, args, j.root)
}

// numberedLines is what grep -n prints.
const numberedLines = unknown + ":"

// hasOption reports whether a word is a cluster of short options that holds one of some letters.
func hasOption(arg, letters string) bool {
	return strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--") && strings.ContainsAny(arg, letters)
}

var onlyHashes = regexp.MustCompile(`^--(format|pretty)=(format:)?%[hH]$`)

func printedByName(name string, args []string, root string) string {
	line := name + " " + strings.Join(args, " ") + " "
	starts := func(lines ...string) bool {
		return slices.ContainsFunc(lines, func(start string) bool { return strings.HasPrefix(line, start+" ") })
	}
	modules := atHome("~/go/pkg/mod")
	switch {
	case starts("git rev-parse --show-toplevel"):
		return root
	case starts("git merge-base", "git rev-parse HEAD", "git rev-parse --short", "git rev-parse --abbrev-ref", "git branch --show-current", "git describe"):
		return "HEAD"
	case starts("git log") && slices.ContainsFunc(args, onlyHashes.MatchString):
		return "HEAD"
	case starts("git ls-files", "git grep -l", "gofmt -l", "go list ./..."), starts("git diff") && slices.Contains(args, "--name-only"):
		return someFile
	case starts("go env GOMODCACHE", "go env GOROOT"):
		return modules
	case starts("go env GOPATH"):
		return atHome("~/go")
	case starts("go list") && strings.Contains(line, "{{.Dir}}"):
		return modules + "/" + someFile
	case starts("sysctl -n") && strings.HasSuffix(line, "cpu "), starts("getconf _NPROCESSORS_ONLN"):
		return someNumber
	case starts("pkg-config --cflags", "pkg-config --libs"):
		return "-I/usr/include"
	case starts("jobs -p"):
		return lastJob
	}
	return unknown
}

// below stands for a file at or under any of some places.
func (j *judge) below(places []string) string {
	if every(places, func(place string) bool { _, err := j.locate(place); return err == nil }) {
		return someFile
	} else if len(places) == 1 {
		return places[0] + "/" + someFile
	}
	return unknown
}

// tempName stands for what mktemp makes.
func (j *judge) tempName(args []string) string {
	if template := scan.Operands(args, "--suffix"); len(template) > 0 && !slices.Contains(args, "-t") {
		return template[0]
	}
	return filepath.Join(append(j.tempRoots(), os.TempDir())[0], "tmp.XXXXXX")
}

func mktemp(j *judge, u usage) error {
	if u.has("-t") && !strings.Contains(strings.Join(u.operands, ""), "/") {
		return nil
	}
	return writes(j, u)
}

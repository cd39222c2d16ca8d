package policy

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"fanout/agents/policy/outward"
	"fanout/agents/policy/scan"
)

// Code in the line can do no more than a script in the worktree. But we can see it, so we look for the plain ways to leave.

// escapes lists what the code outside a snippet's strings must not hold.
var escapes = []struct {
	pattern *regexp.Regexp
	does    string
}{
	{regexp.MustCompile(`\b(subprocess|child_process|pexpect|ctypes|Open3|__import__|(exec|spawn|execFile)Sync)\b|\b(os|pty|IO|Kernel|Process|process|Bun)\.(system|popen|exec\w*|spawn\w*|kill\w*)\b` +
		`|(^|[^.\w])(system|exec|popen|spawn|qx|shell_exec|passthru)\s*[("'{]|%x[({]`), "starts a program"},
	{regexp.MustCompile(`\b(expanduser|expandvars|homedir|pardir|getpwuid)\b|\b(Path|Dir)\.home\b|\b(cwd|resolve)\(\)\.parent|dirname\((os\.getcwd|process\.cwd)`), "reaches outside the worktree"},
	{regexp.MustCompile(`(\benviron|process\.env|\bENV)\s*([^.\[{\s\w]|$|\.(items|values|copy|to_h))`), "reads the environment, which may hold secrets"},
	{regexp.MustCompile(`\b(smtplib|ftplib|paramiko|boto3|create_connection)\b`), "reaches another host"},
}

var (
	namesVariable = regexp.MustCompile(`(?:process\.env\.|\$ENV\{)(\w+)`)
	takesVariable = regexp.MustCompile(`(environ|env|ENV)(\[|\.get\(|\.fetch\(|\(|\{)$`)
	takesFile     = regexp.MustCompile(`(\b(open|Path|rmtree|remove|unlink|chdir|walk|listdir|makedirs|mkdir|glob|rm_rf|write|rm|file_put_contents)|Sync|File)[( ]\s*[rf]?$`)
	usesNetwork   = regexp.MustCompile(`\b(urlopen|urlretrieve|fetch|axios|httpx|aiohttp|Net::HTTP)\b|\b(requests|https?|session)\.(get|post|put|patch|delete|head|request)\(`)
	removesFiles  = regexp.MustCompile(`\b(rmtree|unlink\w*|rmSync|rm_rf|os\.remove|rename\w*)\b`)
)

func (j *judge) snippet(name, program string) error {
	refuse := func(does string) error { return fmt.Errorf("the code given to %s %s", name, does) }
	if strings.Contains(program, unknown) {
		return refuse("is not known until the command runs")
	}
	code, literals := scan.Split(program)
	for _, escape := range escapes {
		if escape.pattern.MatchString(code) {
			return refuse(escape.does)
		}
	}
	if scan.Among("perl ruby php", name) && strings.Contains(code, "`") {
		return refuse("starts a program")
	}
	if j.inCheckout() && removesFiles.MatchString(code) {
		return usersWork{refuse("removes files, and the task shares your checkout")}
	}
	for _, match := range namesVariable.FindAllStringSubmatch(code, -1) {
		literals = append(literals, scan.Literal{Before: "env[", Text: match[1]})
	}
	online := usesNetwork.MatchString(code)
	return each(literals, func(l scan.Literal) error {
		switch {
		case strings.TrimPrefix(l.Text, "node:") == "child_process":
			return refuse("starts a program")
		case takesVariable.MatchString(l.Before) && (l.Text == "HOME" || secret.MatchString(l.Text)):
			return refuse("uses the variable " + show(l.Text))
		case online && strings.HasPrefix(l.Text, "http") && strings.Contains(l.Text, "://") && !outward.Loopback(l.Text):
			return refuse("reaches " + show(l.Text))
		}
		return j.literalPath(l)
	})
}

// literalPath judges a string that looks like a path. Others that start with "/" are routes and patterns.
func (j *judge) literalPath(l scan.Literal) error {
	path, opened := l.Text, takesFile.MatchString(l.Before)
	switch {
	case strings.Contains(path, "\n"), strings.HasSuffix(l.Before, "replace("):
		return nil
	case opened && (through(path, ".git") || slices.ContainsFunc(guarded, func(g string) bool { return through(path, g) })):
		return j.write(path)
	case strings.HasPrefix(path, "~/"), filepath.IsAbs(path) && (opened || startsAtRealFolder(path)),
		through(path, "..") && (opened || strings.HasPrefix(path, "..")):
		if opened && j.leadsTo(path, j.isTempRoot) {
			return j.read(path)
		}
		return j.workplace(atHome(path))
	}
	return nil
}

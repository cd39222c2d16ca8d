package outward

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"fanout/agents/policy/scan"
)

// taskRunners take the names of targets as their operands. Each has its options that take a value.
var taskRunners = map[string]string{
	"make": "-C -f -I -o -W --directory --file", "gmake": "-C -f", "ninja": "-C -f", "just": "-f -d", "task": "-d -t", "mage": "-d",
	"rake": "-f -C", "invoke": "", "inv": "", "fab": "", "fastlane": "", "gulp": "", "grunt": "", "ant": "-f", "sbt": "", "lein": "",
	"mvn": "-P -pl -f -s", "mvnw": "-P -pl -f -s", "gradle": "-p -x --tests", "gradlew": "-p -x --tests", "tox": "-c", "nox": "-f",
	"turbo": "--filter", "nx": "-p -c --configuration", "run-s": "", "run-p": "", "npm-run-all": "", "poe": "", "mise": "",
}

// scriptRunners take one script's name, after any of these words.
var scriptRunners = map[string]string{
	"npm": "run run-script", "pnpm": "run run-script", "yarn": "run", "bun": "run", "deno": "run task", "composer": "run run-script",
	"lerna": "run", "go": "run", "bazel": "run", "cargo": "run xtask make",
}

// namedTarget returns the script or target of a command whose name says that it deploys, or "".
func namedTarget(c scan.Command, known bool) string {
	name, args := c.Name(), c.Words[1:]
	if end := slices.Index(args, "--"); end >= 0 && name != "make" {
		args = args[:end]
	}
	var targets []string
	_, wraps := scan.Unwrap(c.Words)
	valued, runsTasks := taskRunners[name]
	switch {
	case wraps, scan.Inert(name), c.Code != "":
	case runsTasks:
		targets = slices.DeleteFunc(scan.Operands(args, valued), func(word string) bool { return strings.Contains(word, "=") })
	case scriptRunners[name] != "":
		targets = scriptOf(name, args)
	case name == "cmake":
		targets = []string{optionValue(args, "-t", "--target")}
	case scan.Language(name) != "", scan.IsShell(name), name == "source", name == ".":
		return interpreted(args)
	case strings.HasPrefix(name, "$"):
		targets = firstOf(scan.Operands(args, ""))
	case !known && strings.Contains(c.Words[0], "/"):
		return ownProgram(slices.Concat(c.Words[:1], args))
	case !known:
		return ownProgram(slices.Concat([]string{name}, args))
	}
	if i := slices.IndexFunc(targets, Deploys); i >= 0 {
		return targets[i]
	}
	return ""
}

func firstOf(words []string) []string { return words[:min(1, len(words))] }

func scriptOf(name string, args []string) []string {
	operands := scan.Operands(args, npmOptions+" -p --package --profile --features -tags")
	if name == "yarn" && len(operands) > 2 && operands[0] == "workspace" {
		operands = operands[2:]
	}
	switch {
	case len(operands) > 0 && scan.Among(scriptRunners[name], operands[0]):
		return firstOf(operands[1:])
	case len(operands) > 0 && operands[0] == "publish" && programs[name].verbs != "":
		return nil // Its own verb, which has been judged.
	}
	return firstOf(operands)
}

// interpreted looks at the script or module that an interpreter runs.
func interpreted(args []string) string {
	operands := scan.AfterOptions(args, scan.InterpreterOptions+" -o")
	if len(operands) == 0 || slices.ContainsFunc(args[:len(args)-len(operands)], func(arg string) bool { return arg == "-n" || strings.HasSuffix(arg, "c") }) {
		return ""
	}
	if operands[0] == "setup.py" && slices.Contains(operands, "upload") {
		return "upload"
	}
	if _, known := programs[operands[0]]; known || scan.Inert(operands[0]) {
		return ""
	}
	return ownProgram(operands)
}

// ownProgram looks at an unknown program's name, and at its first operand, as in "./ctl deploy".
// There "release" would more often be a kind of build.
func ownProgram(words []string) string {
	if Deploys(words[0]) {
		return words[0]
	}
	if verb := firstOf(scan.Operands(words[1:], "")); StartsWith(verb, "deploy deploy:* publish") {
		return verb[0]
	}
	return ""
}

var nameWord = regexp.MustCompile(`[A-Z]+[a-z]*|[a-z]+`)

// Words parts a name such as "docs:deploy", "publishToMaven" or "get_issue", in lower case.
func Words(name string) []string {
	return strings.Fields(strings.ToLower(strings.Join(nameWord.FindAllString(name, -1), " ")))
}

var extension = regexp.MustCompile(`\.(sh|bash|py|[cm]?[jt]s|rb|pl|php|go)$`)

// Deploys reports whether a script's or a target's name says that it deploys or publishes.
func Deploys(name string) bool {
	words := Words(extension.ReplaceAllString(path.Base(name), ""))
	if strings.HasSuffix(name, ".sh") && path.Base(path.Dir(name)) == "deploy" {
		words = append(words, "deploy")
	}
	has := func(list string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return scan.Among(list, word) })
	}
	// Other words excuse a name, as in test_deploy.py and assembleRelease, unless it does both.
	excused := func(list string) bool {
		return has(list+" test tests spec check lint verify validate dry") && !has("and then")
	}
	switch {
	case has("deploy redeploy undeploy publish unpublish"):
		return !excused("")
	case has("release"):
		return !excused("build assemble compile bundle notes")
	}
	// These are common nouns too, as in upload_form.py.
	return len(words) > 0 && scan.Among("push upload ship promote rollout", words[len(words)-1]) && !excused("pre")
}

package policy

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"fanout/agents/policy/outward"
	"fanout/agents/policy/scan"
)

// variable returns a variable's value, or one that stands for it.
func (j *judge) variable(name string) string {
	if value, ok := j.variables[name]; ok {
		return value
	}
	switch name {
	case "IFS":
		return ""
	case "PWD":
		return j.dir
	case "HOME":
		return atHome("~")
	case "TMPDIR":
		return os.TempDir()
	case "PATH":
		return "/usr/bin"
	case "!":
		return lastJob
	case "?", "$", "#", "RANDOM", "SECONDS", "PIPESTATUS", "FANOUT_SLOT", "FANOUT_PORT":
		return someNumber
	}
	return unknown
}

var secret = regexp.MustCompile(`(?i)KEY|TOKEN|SECRET|PASS|CREDENTIAL|AUTH|COOKIE|DSN|_URL|_URI`)

// parameter refuses an expansion that shows a secret, sets a variable, or takes a value for code.
func (j *judge) parameter(part *syntax.ParamExp) error {
	if part.Param == nil || part.Excl ||
		part.Exp != nil && (part.Exp.Op == syntax.OtherParamOps || part.Exp.Op == syntax.AssignUnset || part.Exp.Op == syntax.AssignUnsetOrNull) {
		return j.unsure(part)
	}
	if _, set := j.variables[part.Param.Value]; !set && secret.MatchString(part.Param.Value) {
		return fmt.Errorf("the value of %s is not known, and may be a secret", show(j.written(part)))
	}
	return nil
}

var (
	// steering matches the variables that make a shell, git or a tool run something else, or work somewhere else.
	steering = regexp.MustCompile(`^(GIT_\w+|LD_PRELOAD|LD_AUDIT|DYLD_INSERT\w+|FANOUT_\w+|BASH_ENV|ENV|IFS|CDPATH|PWD|OLDPWD|SHELLOPTS|BASHOPTS|PS4|PROMPT_COMMAND|` +
		`ZDOTDIR|path|cdpath|PAGER|EDITOR|VISUAL|LESSOPEN|RIPGREP_CONFIG_PATH|MAKEFLAGS|\w+_WRAPPER|\w+_RUNNER|DOCKER_HOST|PIP_USER|UV_SYSTEM_PYTHON|` +
		`(?i:\w+_proxy|npm_config_(global|location)))$`)
	quietSetting = regexp.MustCompile(`^((GIT_)?PAGER=(cat)?|(GIT_|GIT_SEQUENCE_)?EDITOR=(true|:)|GIT_(TERMINAL_PROMPT|OPTIONAL_LOCKS)=0|IFS=|ENV=\w+|(?i:no_proxy)=.*)$`)
	runsCode     = regexp.MustCompile(`^(GOFLAGS=.*exec|NODE_OPTIONS=(.* )?(-r|--require|--import))`)
	// searched matches the variables that say where programs and libraries are found.
	searched = regexp.MustCompile(`^(\w*PATH|JAVA_HOME|GOROOT|CC|CXX|PYTHON|SHELL)$`)
)

// set judges an assignment. A variable that programs get may point them anywhere, so its value is judged as their arguments are.
func (j *judge) set(name, value string, exported bool) error {
	setting := name + "=" + value
	if steering.MatchString(name) && !quietSetting.MatchString(setting) || runsCode.MatchString(setting) {
		return fmt.Errorf("setting %s may change what the command does", show(setting))
	}
	if scheme, _, ok := strings.Cut(value, "://"); ok && exported && !outward.Loopback(value) && !scan.Among("sqlite file", scheme) {
		return fmt.Errorf("setting %s points the command at another host", show(setting))
	}
	switch {
	case searched.MatchString(name):
		// What the variable held before is the user's own choice.
		return each(strings.Split(strings.ReplaceAll(value, unknown, ""), ":"), j.list)
	case exported, name == "HOME", name == "TMPDIR":
		return j.stayIn([]string{value})
	}
	return nil
}

func (j *judge) remember(name, value string) {
	if j.variables == nil {
		j.variables = map[string]string{}
	}
	j.variables[name] = value
}

// assign judges assignments that last, and remembers them.
func (j *judge) assign(assigns []*syntax.Assign, exported bool) error {
	return each(assigns, func(assign *syntax.Assign) error {
		if !j.smart() {
			return errManual
		} else if assign.Name == nil || assign.Index != nil || assign.Array != nil {
			return j.unsure(assign)
		}
		name := assign.Name.Value
		value, err := j.value(assign.Value)
		if assign.Append || assign.Naked {
			value = j.variable(name) + value
		}
		if err == nil {
			err = j.set(name, value, exported)
		}
		j.remember(name, value)
		return err
	})
}

// doubt starts a part that may not run. The function that it returns ends it, and notes the variables that it changed.
func (j *judge) doubt() func() {
	before := maps.Clone(j.variables)
	return func() {
		for name, value := range j.variables {
			if old, set := before[name]; !set || old != value {
				j.doubtful = append(j.doubtful, name)
			}
		}
	}
}

func (j *judge) forget(names []string) {
	for _, name := range names {
		// A job that was never started leaves nothing to kill.
		if j.variables[name] != lastJob {
			j.remember(name, unknown)
		}
	}
}

// readLine judges the builtin read, whose variable then stands for any line of its input.
func readLine(j *judge, _ string, args []string) error {
	names := scan.Operands(args, "-d -n -t -p")
	return each(names, func(name string) error {
		value := unknown
		if len(names) == 1 && listsFiles(j.input) {
			value = j.input
		}
		j.remember(name, value)
		return j.set(name, unknown, searched.MatchString(name))
	})
}

func unset(j *judge, name string, args []string) error {
	for _, variable := range scan.Operands(args, "") {
		j.remember(variable, "")
	}
	return anything(j, name, args)
}

// printenv allows the variables that are named, and are no secrets.
func printenv(_ *judge, u usage) error {
	return provided(len(u.operands) > 0 && !secret.MatchString(strings.Join(u.operands, " ")), u)
}

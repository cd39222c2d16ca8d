package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
)

// A mirror's address, unless it holds a password.
var (
	npmMirror = regexp.MustCompile(`(?m)^registry\s*=\s*(https?://[^\s@$]+)\s*$`)
	pipMirror = regexp.MustCompile(`(?m)^index[-_]url\s*=\s*(https?://[^\s@$]+)\s*$`)
)

// standIns returns the variables that keep package tools working while their files are hidden.
// Landlock refuses such a file, which some tools take worse than an empty one, and the file may have named a mirror.
func (p Policy) standIns(env []string) (entries []string) {
	if p.Registries {
		return nil
	}
	isHidden := func(path string) bool { return exists(path) && p.Hides(env, path) }
	keepMirror := func(variable, file string, setting *regexp.Regexp) {
		text, _ := os.ReadFile(file)
		if match := setting.FindSubmatch(text); match != nil {
			entries = append(entries, variable+"="+string(match[1]))
		}
	}
	home := getenv(env, "HOME")
	if isHidden(cmp.Or(getenv(env, "NETRC"), filepath.Join(home, ".netrc"))) {
		entries = append(entries, "NETRC="+os.DevNull)
	}
	if npmrc := cmp.Or(getenv(env, "NPM_CONFIG_USERCONFIG"), filepath.Join(home, ".npmrc")); isHidden(npmrc) {
		entries = append(entries, "NPM_CONFIG_USERCONFIG="+os.DevNull)
		if getenv(env, "NPM_CONFIG_REGISTRY")+getenv(env, "npm_config_registry") == "" {
			keepMirror("NPM_CONFIG_REGISTRY", npmrc, npmMirror)
		}
	}
	for _, file := range append(expand("~/.pip/pip.conf", env), expand("$XDG_CONFIG_HOME/pip/pip.conf", env)...) {
		if getenv(env, "PIP_INDEX_URL") == "" && isHidden(file) {
			keepMirror("PIP_INDEX_URL", file, pipMirror)
		}
	}
	return entries
}

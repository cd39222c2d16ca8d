package git

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"fanout/internal/proc"
)

// identityKey matches the settings that say who commits, how they sign, and whose repositories they trust.
var identityKey = regexp.MustCompile(`(?i)^((user|author|committer|gpg)\..+|commit\.gpgsign|safe\.directory)$`)

// keepIdentity drops the other settings that GIT_CONFIG_COUNT gives. An agent's shell turns
// hooks and credential helpers off that way, and a CI job passes its token so.
func keepIdentity(env []string) []string {
	const countVar, keyVar, valueVar = "GIT_CONFIG_COUNT", "GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_"
	count, _ := strconv.Atoi(proc.Getenv(env, countVar))
	var kept []string
	for n := range min(count, len(env)) {
		given, next := strconv.Itoa(n), strconv.Itoa(len(kept)/2)
		if key := proc.Getenv(env, keyVar+given); identityKey.MatchString(key) {
			kept = append(kept, keyVar+next+"="+key, valueVar+next+"="+proc.Getenv(env, valueVar+given))
		}
	}
	if len(kept) > 0 {
		kept = append(kept, countVar+"="+strconv.Itoa(len(kept)/2))
	}
	return append(slices.DeleteFunc(env, func(entry string) bool {
		return strings.HasPrefix(entry, countVar+"=") || strings.HasPrefix(entry, keyVar) || strings.HasPrefix(entry, valueVar)
	}), kept...)
}

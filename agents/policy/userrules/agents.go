package userrules

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

// notJSON matches the comments and last commas that some agents take, and the strings that may look like them.
var notJSON = regexp.MustCompile(`("(?:\\.|[^"\\])*")|//.*|(?s:/\*.*?\*/)|,(\s*[}\]])`)

// readRegular passes over a pipe or a device, which would never end.
func readRegular(file string) []byte {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	data, _ := os.ReadFile(file)
	return data
}

func readJSON[T any](file string) (value T) {
	data := readRegular(file)
	for range 2 { // A comment may hide a last comma.
		data = notJSON.ReplaceAll(data, []byte("$1$2"))
	}
	if json.Unmarshal(data, &value) != nil {
		return *new(T)
	}
	return value
}

// claude takes no allow rule from the project's shared settings, which anyone who commits can write.
func claude(config, checkout string) (rules Rules) {
	shared := filepath.Join(checkout, ".claude", "settings.json")
	for _, file := range []string{filepath.Join(config, "settings.json"), filepath.Join(checkout, ".claude", "settings.local.json"), shared} {
		lists := readJSON[struct {
			Permissions struct{ Allow, Ask, Deny []string }
		}](file).Permissions
		for _, entry := range slices.Concat(lists.Ask, lists.Deny) {
			rules = append(rules, claudeRule(entry, false))
		}
		for _, entry := range lists.Allow {
			if file != shared {
				rules = append(rules, claudeRule(entry, true))
			}
		}
	}
	return strictFirst(rules)
}

// claudeRule reads an entry such as "Bash(npm test:*)", "WebFetch(domain:go.dev)" or "mcp__docs".
func claudeRule(entry string, allow bool) Rule {
	tool, pattern, _ := strings.Cut(strings.TrimSuffix(entry, ")"), "(")
	if start, ok := strings.CutSuffix(pattern, ":*"); ok {
		pattern = start + " *"
	}
	switch {
	case tool == "Bash":
		tool = ""
	case strings.Count(tool, "__") == 1:
		tool += "__*"
	}
	return Rule{Tool: tool, Pattern: cmp.Or(strings.TrimPrefix(pattern, "domain:"), "*"), Allow: allow}
}

var (
	codexRule     = regexp.MustCompile(`(?ms)^prefix_rule\((.*?)\)\s*$`)
	codexPattern  = regexp.MustCompile(`(?s)pattern\s*=\s*\[((?:"(?:\\.|[^"\\])*"|\[[^]]*\]|[\s,])*)\]`)
	codexWord     = regexp.MustCompile(`"(?:\\.|[^"\\])*"|\[[^]]*\]`)
	codexDecision = regexp.MustCompile(`decision\s*=\s*["'](prompt|forbidden)`)
)

// codex reads rules such as prefix_rule(pattern=["git", ["push", "pull"]], decision="prompt").
func codex(home string) (rules Rules) {
	files, _ := filepath.Glob(filepath.Join(home, "rules", "*.rules"))
	for _, file := range files {
		data, _ := os.ReadFile(file)
		for _, call := range codexRule.FindAllString(string(data), -1) {
			if pattern := codexPattern.FindStringSubmatch(call); pattern != nil {
				for _, start := range spellings(codexWord.FindAllString(pattern[1], -1)) {
					rules = append(rules, Rule{Pattern: start, Allow: !codexDecision.MatchString(call)})
				}
			}
		}
	}
	return strictFirst(rules)
}

// spellings returns the patterns for some words in JSON, each of which may be a list to choose from.
func spellings(words []string) (patterns []string) {
	if len(words) == 0 {
		return nil
	}
	var choices []string
	_ = json.Unmarshal([]byte("["+strings.Trim(words[0], "[]")+"]"), &choices)
	rests := []string{"*"}
	if len(words) > 1 {
		rests = spellings(words[1:])
	}
	for _, choice := range choices {
		for _, rest := range rests {
			patterns = append(patterns, choice+" "+rest)
		}
	}
	return patterns
}

const geminiShell = "run_shell_command"

func gemini(home string) (rules Rules) {
	tools := readJSON[struct {
		Tools struct{ Allowed, Exclude []string }
	}](filepath.Join(home, "settings.json")).Tools
	for i, entry := range slices.Concat(tools.Allowed, tools.Exclude) {
		tool, start, _ := strings.Cut(strings.TrimSuffix(entry, ")"), "(")
		rules = append(rules, geminiRule(tool, start, i < len(tools.Allowed)))
	}
	files, _ := filepath.Glob(filepath.Join(home, "policies", "*.toml"))
	for _, file := range files {
		var policy struct{ Rule []map[string]any }
		_, _ = toml.DecodeFile(file, &policy)
		for _, rule := range policy.Rule {
			// A rule with a condition that we cannot apply allows nothing, and holds all that it may cover.
			allow := rule["decision"] == "allow"
			if allow && cmp.Or(rule["commandRegex"] != nil, rule["argsPattern"] != nil, rule["modes"] != nil, rule["mcpName"] != nil) {
				continue
			}
			for _, tool := range oneOrMore(rule["toolName"], geminiShell) {
				for _, start := range oneOrMore(rule["commandPrefix"], "") {
					rules = append(rules, geminiRule(tool, start, allow))
				}
			}
		}
	}
	return strictFirst(rules)
}

func geminiRule(tool, start string, allow bool) Rule {
	if tool == geminiShell || tool == "ShellTool" {
		tool = ""
	}
	return Rule{Tool: tool, Pattern: strings.TrimSpace(strings.TrimSpace(start) + " *"), Allow: allow}
}

func oneOrMore(value any, otherwise string) (all []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case []any:
		for _, each := range value {
			all = append(all, oneOrMore(each, otherwise)...)
		}
		return all
	}
	return []string{otherwise}
}

// opencode lets the last rule that matches decide. Version 2 also takes them as a list.
func opencode(config string) (rules Rules) {
	add := func(tool, pattern, effect string) {
		if tool == "bash" || tool == "shell" {
			tool = ""
		}
		rules = append(rules, Rule{Tool: tool, Pattern: pattern, Allow: effect == "allow"})
	}
	for _, name := range []string{"opencode.json", "opencode.jsonc"} {
		file := readJSON[struct {
			Permission  json.RawMessage
			Permissions []struct{ Action, Resource, Effect string }
		}](filepath.Join(config, name))
		inOrder(file.Permission, func(tool string, patterns json.RawMessage) {
			inOrder(patterns, func(pattern string, effect json.RawMessage) { add(tool, pattern, strings.Trim(string(effect), `"`)) })
		})
		for _, rule := range file.Permissions {
			add(rule.Action, rule.Resource, rule.Effect)
		}
	}
	slices.Reverse(rules)
	return rules
}

// inOrder visits the members of an object as they are written. A string stands for an object with the one key "*".
func inOrder(value json.RawMessage, visit func(key string, value json.RawMessage)) {
	decoder := json.NewDecoder(bytes.NewReader(value))
	first, _ := decoder.Token()
	if _, isString := first.(string); isString {
		visit("*", value)
	}
	for first == json.Delim('{') && decoder.More() {
		key, _ := decoder.Token()
		var member json.RawMessage
		if decoder.Decode(&member) != nil {
			return
		}
		name, _ := key.(string)
		visit(name, member)
	}
}

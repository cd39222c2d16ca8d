package preset

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/BurntSushi/toml"

	"fanout/internal/disk"
	"fanout/internal/proc"
	"fanout/internal/sandbox"
)

func claudeAccess(g *grant) {
	dir := g.dir("CLAUDE_CONFIG_DIR", ".claude")
	g.expose(sandbox.Claude)
	// Other projects' folders hold the memory that their sessions are given.
	projects := filepath.Join(dir, "projects")
	g.write(projects, claudeProject(g.worktree))
	// Older versions leave a copy of a conversation in each project where it went on.
	if copies, _ := filepath.Glob(filepath.Join(projects, "*", g.session+".jsonl")); g.session != "" {
		for _, file := range copies {
			g.write(filepath.Dir(file), ".")
		}
	}
	g.write(dir, "file-history", "plans", "session-env", "sessions", "shell-snapshots", "tasks")
	if disk.Exists(filepath.Join(dir, ".credentials.json")) {
		// To refresh a token it makes locks and a new file beside its settings.
		g.write(dir, ".")
		g.reserve(dir, "settings.json", "CLAUDE.md", "agents/", "commands/", "output-styles/", "plugins/", "projects/", "rules/", "skills/", "workflows/")
		g.protect(dir, "settings.local.json", "keybindings.json", "local", "backups", "daemon", "daemon.json", "jobs", "ide", "dev-mods")
		if dir != g.dir("", ".claude") {
			g.reserve(dir, ".claude.json")
		}
	} else {
		// An earlier worker may have had the whole folder, left a link there, and removed the sign-in.
		planted := func(path string) bool {
			return disk.Within(path, dir) && !disk.Within(disk.Physical(path), disk.Physical(dir))
		}
		g.Write, g.Expose = slices.DeleteFunc(g.Write, planted), slices.DeleteFunc(g.Expose, planted)
	}

	var settings struct{ Env map[string]any }
	_ = json.Unmarshal([]byte(contents(dir, "settings.json")), &settings) // Claude Code reports a broken file.
	uses := func(providers ...string) bool {
		return slices.ContainsFunc(providers, func(provider string) bool {
			name := "CLAUDE_CODE_USE_" + provider
			return isOn(proc.Getenv(g.env, name)) || isOn(fmt.Sprint(settings.Env[name]))
		})
	}
	g.clouds(uses("BEDROCK", "MANTLE", "ANTHROPIC_AWS"), uses("VERTEX", "ANTHROPIC_GOOGLE_CLOUD"))
	if uses("FOUNDRY") {
		g.expose(sandbox.Azure)
	}
}

// claudeProject is the name that Claude Code gives the folder of a directory's conversations.
func claudeProject(dir string) string {
	const longest = 200
	var name []byte
	var hash int32
	for _, unit := range utf16.Encode([]rune(dir)) {
		hash = 31*hash + int32(unit)
		if r := rune(unit); r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			unit = '-'
		}
		name = append(name, byte(unit))
	}
	if len(name) <= longest {
		return string(name)
	}
	return string(name[:longest]) + "-" + strconv.FormatInt(max(int64(hash), -int64(hash)), 36)
}

// codexAccess opens the whole folder: its databases lie beside its settings, and it replaces its sign-in by a rename.
func codexAccess(g *grant) {
	dir := g.dir("CODEX_HOME", ".codex")
	g.expose(sandbox.Codex)
	g.write(dir, ".", "shell_snapshots", "tmp")
	if databases := proc.Getenv(g.env, "CODEX_SQLITE_HOME"); filepath.IsAbs(databases) {
		g.write(databases, ".")
	}
	g.reserve(dir, "config.toml", "hooks.json", ".env", "AGENTS.md", "AGENTS.override.md", "agents/", "memories/", "plugins/", "prompts/", "rules/", "skills/")
	g.protect(dir, "packages", "app-server-control", "app-server-daemon")

	var config struct {
		Provider  string `toml:"model_provider"`
		Providers map[string]struct {
			Key string `toml:"env_key"`
		} `toml:"model_providers"`
	}
	_, _ = toml.Decode(contents(dir, "config.toml"), &config) // Codex reports a broken file.
	// Under Landlock a worker can edit that file, so it cannot name just any secret.
	if key := config.Providers[config.Provider].Key; slices.Contains(sandbox.ModelKeys.Entries(g.env), key) {
		g.Expose = append(g.Expose, key)
	}
	g.clouds(config.Provider == "amazon-bedrock", false)
}

var geminiOnCloud = regexp.MustCompile(`"selectedType"\s*:\s*"(vertex-ai|compute-default-credentials)"|(?m)^(export )?GOOGLE_GENAI_USE_VERTEXAI=\W?true`)

// geminiAccess opens the whole folder, where it locks and replaces its list of projects at every start.
func geminiAccess(g *grant) {
	dir := filepath.Join(g.dir("GEMINI_CLI_HOME", ""), ".gemini")
	g.expose(sandbox.Gemini)
	g.write(dir, ".")
	g.reserve(dir, "settings.json", "trustedFolders.json", "trusted_hooks.json", "GEMINI.md",
		"agents/", "commands/", "extensions/", "policies/", "skills/")
	// Each project has its memory there, and bin has programs that the user's own sessions run.
	g.write(dir, "tmp")
	g.reserve(dir, "tmp/bin/")
	projects, _ := os.ReadDir(filepath.Join(dir, "tmp"))
	for _, project := range projects {
		path := filepath.Join(dir, "tmp", project.Name())
		if root := strings.TrimSpace(contents(path, ".project_root")); root != "" && root != g.worktree {
			g.Protect = append(g.Protect, path)
		}
	}
	// An empty one here would stand in for the user's own.
	if !disk.Exists(g.dir("", ".env")) {
		g.reserve(dir, ".env")
	}
	g.protect(dir, ".env", "keybindings.json", "acknowledgments", "policy_integrity.json")
	g.clouds(false, isOn(proc.Getenv(g.env, "GOOGLE_GENAI_USE_VERTEXAI")) || geminiOnCloud.MatchString(contents(dir, "settings.json", ".env")))
}

// opencodeAccess leaves out its settings, which have a folder of their own.
func opencodeAccess(g *grant) {
	data := filepath.Join(g.dir("XDG_DATA_HOME", ".local/share"), "opencode")
	config := filepath.Join(g.dir("XDG_CONFIG_HOME", ".config"), "opencode")
	g.expose(sandbox.Opencode, sandbox.ModelKeys)
	g.write(data, ".")
	g.write(g.dir("XDG_STATE_HOME", ".local/state"), "opencode")
	g.protect(data)
	// It does not start unless it finds this file in each folder of settings, or can write it.
	_ = os.MkdirAll(config, 0o700)
	for _, dir := range []string{config, g.dir("", ".opencode"), g.dir("OPENCODE_CONFIG_DIR", ".opencode")} {
		seed(filepath.Join(dir, ".gitignore"), "node_modules\npackage.json\npackage-lock.json\nbun.lock\n.gitignore")
	}

	settings := contents(config, "opencode.json", "opencode.jsonc") + contents(proc.Getenv(g.env, "OPENCODE_CONFIG"), ".") +
		proc.Getenv(g.env, "OPENCODE_CONFIG_CONTENT")
	g.clouds(strings.Contains(settings, `"amazon-bedrock`), strings.Contains(settings, `"google-vertex`))
	if strings.Contains(settings, `"github-copilot`) {
		g.Expose = append(g.Expose, "GITHUB_TOKEN")
	}
}

func copilotAccess(g *grant) {
	dir := g.dir("COPILOT_HOME", ".copilot")
	g.expose(sandbox.Copilot)
	g.write(dir, "session-state")
	noteFirstLaunch(filepath.Join(dir, "config.json"))

	// It signs in with the first of these that there is, and needs none for a provider of the user's own.
	for _, name := range []string{"COPILOT_PROVIDER_BASE_URL", "COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"} {
		if proc.Getenv(g.env, name) != "" {
			g.Expose = append(g.Expose, name)
			return
		}
	}
	g.expose(sandbox.GitHubCLI)
}

// noteFirstLaunch does what Copilot would, and dies of if it cannot. The file names its plugins and hooks, so it stays read-only.
func noteFirstLaunch(file string) {
	seed(file, "{}\n")
	comments, fields, ok := strings.Cut(contents(file, "."), "{")
	if !ok || strings.Contains(fields, `"firstLaunchAt"`) {
		return
	}
	if !strings.HasPrefix(strings.TrimSpace(fields), "}") {
		fields = "," + fields
	}
	_ = disk.Write(disk.Physical(file), fmt.Appendf(nil, `%s{"firstLaunchAt": %q%s`, comments, time.Now().UTC().Format(time.RFC3339), fields))
}

// clouds exposes the credentials of those that serve the agent's model.
func (g *grant) clouds(aws, google bool) {
	if aws {
		g.expose(sandbox.AWS)
		// A single sign-on is refreshed here.
		g.Write = append(g.Write, g.dir("", ".aws/sso/cache"))
	}
	if google {
		g.expose(sandbox.GoogleCloud)
	}
}

func isOn(value string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(value))
}

package sandbox

import "strings"

// What an agent may need to sign in to its provider. Each is hidden until a policy exposes it.
var (
	AWS = Secrets{
		paths:    `~/.aws`,
		pointers: `AWS_SHARED_CREDENTIALS_FILE AWS_CONFIG_FILE AWS_WEB_IDENTITY_TOKEN_FILE AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE`,
		variables: `AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AWS_SECURITY_TOKEN AWS_BEARER_TOKEN_BEDROCK
			AWS_CONTAINER_CREDENTIALS_RELATIVE_URI AWS_CONTAINER_CREDENTIALS_FULL_URI AWS_CONTAINER_AUTHORIZATION_TOKEN`,
	}
	GoogleCloud = Secrets{
		paths:     `$XDG_CONFIG_HOME/gcloud $CLOUDSDK_CONFIG`,
		pointers:  `GOOGLE_APPLICATION_CREDENTIALS CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE`,
		variables: `GOOGLE_CREDENTIALS GOOGLE_OAUTH_ACCESS_TOKEN GOOGLE_CLOUD_ACCESS_TOKEN CLOUDSDK_AUTH_ACCESS_TOKEN`,
	}
	Azure = Secrets{
		paths:     `~/.azure $AZURE_CONFIG_DIR`,
		pointers:  `AZURE_FEDERATED_TOKEN_FILE AZURE_CLIENT_CERTIFICATE_PATH`,
		variables: `AZURE_CLIENT_SECRET`,
	}
	GitHubCLI = Secrets{paths: `$XDG_CONFIG_HOME/gh/hosts.yml $GH_CONFIG_DIR/hosts.yml`}

	Claude = Secrets{
		paths: `~/.claude.json ~/.claude/.credentials.json ~/.claude/backups
			$CLAUDE_CONFIG_DIR/.claude.json $CLAUDE_CONFIG_DIR/.credentials.json $CLAUDE_CONFIG_DIR/backups`,
		variables: `ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_FOUNDRY_API_KEY CLAUDE_CODE_OAUTH_TOKEN FANOUT_CLAUDE_TOKEN`,
	}
	Codex = Secrets{
		paths:     `~/.codex/auth.json ~/.codex/.credentials.json $CODEX_HOME/auth.json $CODEX_HOME/.credentials.json`,
		variables: `OPENAI_API_KEY CODEX_API_KEY CODEX_ACCESS_TOKEN`,
	}
	Gemini = Secrets{
		paths: `~/.gemini/oauth_creds.json ~/.gemini/gemini-credentials.json ~/.gemini/mcp-oauth-tokens.json ~/.gemini/.env
			$GEMINI_CLI_HOME/.gemini/oauth_creds.json $GEMINI_CLI_HOME/.gemini/gemini-credentials.json
			$GEMINI_CLI_HOME/.gemini/mcp-oauth-tokens.json $GEMINI_CLI_HOME/.gemini/.env`,
		variables: `GEMINI_API_KEY GOOGLE_API_KEY`,
	}
	Opencode = Secrets{
		paths:     `$XDG_DATA_HOME/opencode/auth.json $XDG_DATA_HOME/opencode/mcp-auth.json`,
		variables: `OPENCODE_API_KEY OPENCODE_AUTH_CONTENT`,
	}
	Copilot = Secrets{
		paths: `~/.copilot/config.json ~/.copilot/mcp-oauth-config ~/.copilot/mcp-secrets $XDG_CONFIG_HOME/github-copilot
			$COPILOT_HOME/config.json $COPILOT_HOME/mcp-oauth-config $COPILOT_HOME/mcp-secrets`,
		variables: `COPILOT_GITHUB_TOKEN COPILOT_PROVIDER_API_KEY COPILOT_PROVIDER_BEARER_TOKEN`,
	}
	// ModelKeys are for an agent that talks to any provider.
	ModelKeys = Secrets{
		variables: `ANTHROPIC_API_KEY OPENAI_API_KEY AZURE_OPENAI_API_KEY GEMINI_API_KEY GOOGLE_API_KEY GOOGLE_GENERATIVE_AI_API_KEY
			OPENROUTER_API_KEY`,
	}
)

// perProcess holds what an agent's live processes, the user's own among them, keep for themselves and run.
var perProcess = Secrets{
	paths: `~/.claude/shell-snapshots ~/.claude/session-env ~/.claude/sessions ~/.codex/shell_snapshots ~/.codex/tmp
		$CLAUDE_CONFIG_DIR/shell-snapshots $CLAUDE_CONFIG_DIR/session-env $CLAUDE_CONFIG_DIR/sessions $CODEX_HOME/shell_snapshots $CODEX_HOME/tmp`,
}

// Entries returns what Policy.Expose must hold for confined code to have these secrets.
func (s Secrets) Entries(env []string) []string {
	entries := strings.Fields(s.pointers + " " + s.variables)
	for template := range strings.FieldsSeq(s.paths) {
		entries = append(entries, expand(template, env)...)
	}
	return entries
}

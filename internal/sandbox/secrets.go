package sandbox

import "strings"

// Secrets is one kind of thing that confined code is not given. Each field is a list of words.
type Secrets struct {
	// paths may begin with ~ or a variable, and ? stands for a space.
	// An XDG variable means both its value and its default.
	paths string
	// pointers are variables that name a file or a socket. Both the variable and what it names are hidden.
	pointers string
	// variables hold a secret themselves.
	variables string
}

var (
	ssh = Secrets{
		paths: `~/.ssh $XDG_RUNTIME_DIR/ssh-agent.socket $XDG_RUNTIME_DIR/openssh_agent $XDG_RUNTIME_DIR/gcr
			~/.1password`,
		pointers:  `SSH_AUTH_SOCK`,
		variables: `SSH_AGENT_PID SSHPASS`,
	}
	gpg = Secrets{
		paths:    `~/.gnupg $GNUPGHOME $XDG_RUNTIME_DIR/gnupg $XDG_CONFIG_HOME/sops/age`,
		pointers: `GPG_AGENT_INFO SOPS_AGE_KEY_FILE`, variables: `SOPS_AGE_KEY`,
	}
	otherClouds = Secrets{
		paths: `~/.boto ~/.s3cfg ~/.kube ~/.oci /run/secrets/kubernetes.io
			~/.docker/config.json $DOCKER_CONFIG/config.json $XDG_CONFIG_HOME/containers/auth.json $XDG_RUNTIME_DIR/containers/auth.json
			~/.terraform.d/credentials.tfrc.json ~/.vault-token ~/.pulumi/credentials.json ~/.fly/config.yml
			$XDG_CONFIG_HOME/doctl $XDG_CONFIG_HOME/hcloud $XDG_CONFIG_HOME/rclone $XDG_CONFIG_HOME/netlify
			$XDG_CONFIG_HOME/.wrangler/config $XDG_DATA_HOME/com.vercel.cli`,
		pointers: `KUBECONFIG REGISTRY_AUTH_FILE DOCKER_CERT_PATH`,
		variables: `AZURE_STORAGE_KEY AZURE_STORAGE_CONNECTION_STRING ARM_CLIENT_SECRET ARM_ACCESS_KEY
			DOCKER_AUTH_CONFIG DOCKER_PASSWORD TF_TOKEN_app_terraform_io TFE_TOKEN VAULT_TOKEN PULUMI_ACCESS_TOKEN
			CLOUDFLARE_API_TOKEN CLOUDFLARE_API_KEY DIGITALOCEAN_ACCESS_TOKEN DIGITALOCEAN_TOKEN HCLOUD_TOKEN
			FLY_API_TOKEN HEROKU_API_KEY NETLIFY_AUTH_TOKEN VERCEL_TOKEN`,
	}
	forges = Secrets{
		paths: `$XDG_CONFIG_HOME/hub $XDG_CONFIG_HOME/glab-cli $GLAB_CONFIG_DIR
			$XDG_CONFIG_HOME/tea ~/.git-credentials $XDG_CONFIG_HOME/git/credentials ~/.git-credential-cache
			$XDG_CACHE_HOME/git/credential ~/.gcm`,
		pointers: `VSCODE_GIT_IPC_HANDLE`,
		variables: `GH_TOKEN GITHUB_TOKEN GH_ENTERPRISE_TOKEN GITHUB_ENTERPRISE_TOKEN GITHUB_PERSONAL_ACCESS_TOKEN
			GITLAB_TOKEN GITLAB_ACCESS_TOKEN GLAB_TOKEN CI_JOB_TOKEN GITEA_TOKEN GITEA_SERVER_TOKEN FORGEJO_TOKEN
			ACTIONS_RUNTIME_TOKEN ACTIONS_ID_TOKEN_REQUEST_TOKEN`,
	}
	passwords = Secrets{
		paths: `$XDG_DATA_HOME/keyrings $XDG_DATA_HOME/kwalletd $XDG_DATA_HOME/python_keyring $XDG_RUNTIME_DIR/keyring ~/Library/Keychains
			~/.password-store $PASSWORD_STORE_DIR $XDG_DATA_HOME/gopass $XDG_CONFIG_HOME/op $XDG_CONFIG_HOME/1Password
			$XDG_CONFIG_HOME/Bitwarden $XDG_CONFIG_HOME/Bitwarden?CLI`,
		variables: `OP_SERVICE_ACCOUNT_TOKEN OP_CONNECT_TOKEN BW_SESSION`,
	}
	browsers = Secrets{
		paths: `~/.mozilla ~/.thunderbird ~/snap/firefox ~/snap/chromium ~/.var/app/org.mozilla.firefox $XDG_CONFIG_HOME/mozilla
			$XDG_CONFIG_HOME/google-chrome $XDG_CONFIG_HOME/chromium $XDG_CONFIG_HOME/BraveSoftware $XDG_CONFIG_HOME/microsoft-edge
			$XDG_CONFIG_HOME/vivaldi ~/Library/Application?Support/Google/Chrome ~/Library/Application?Support/Firefox
			~/Library/Safari ~/Library/Cookies`,
	}
	histories = Secrets{
		paths: `~/.bash_history ~/.zsh_history ~/.zhistory ~/.sh_history $HISTFILE $XDG_DATA_HOME/fish/fish_history $XDG_DATA_HOME/atuin
			~/.psql_history ~/.mysql_history`,
	}
	// waysOut lead to a process that would run a command for whoever asks.
	waysOut = Secrets{
		paths: `/var/run/docker.sock $XDG_RUNTIME_DIR/docker.sock ~/.docker/run ~/.docker/desktop ~/.colima ~/.orbstack/run
			/run/podman $XDG_RUNTIME_DIR/podman /run/containerd /run/libvirt /var/lib/incus/unix.socket /var/snap/lxd/common/lxd/unix.socket
			$XDG_RUNTIME_DIR/bus $XDG_RUNTIME_DIR/systemd /run/systemd/private /run/WSL
			/tmp/tmux-$UID $TMUX_TMPDIR/tmux-$UID /run/screen $XDG_RUNTIME_DIR/zellij $XDG_RUNTIME_DIR/emacs
			/tmp/.X11-unix ~/.Xauthority $XDG_RUNTIME_DIR/wayland-0 $XDG_RUNTIME_DIR/wayland-1 $XDG_RUNTIME_DIR/hypr
			~/.claude/daemon ~/.claude/ide $CLAUDE_CONFIG_DIR/daemon $CLAUDE_CONFIG_DIR/ide
			~/.codex/app-server-control $CODEX_HOME/app-server-control`,
		pointers:  `DOCKER_HOST CONTAINER_HOST DBUS_SESSION_BUS_ADDRESS TMUX XAUTHORITY SWAYSOCK I3SOCK NVIM KITTY_LISTEN_ON VSCODE_IPC_HOOK_CLI`,
		variables: `DISPLAY WAYLAND_DISPLAY`,
	}
	registries = Secrets{
		paths: `~/.npmrc $NPM_CONFIG_USERCONFIG $npm_config_userconfig ~/.netrc $NETRC
			~/.pypirc ~/.pip/pip.conf $XDG_CONFIG_HOME/pip/pip.conf $XDG_CONFIG_HOME/pypoetry/auth.toml $XDG_DATA_HOME/uv/credentials
			~/.cargo/credentials ~/.cargo/credentials.toml $CARGO_HOME/credentials $CARGO_HOME/credentials.toml
			~/.gem/credentials $XDG_DATA_HOME/gem/credentials $XDG_CONFIG_HOME/composer/auth.json`,
		variables: `NPM_TOKEN NPM_AUTH_TOKEN NODE_AUTH_TOKEN NPM_CONFIG__AUTH YARN_NPM_AUTH_TOKEN CARGO_REGISTRY_TOKEN
			TWINE_PASSWORD PYPI_TOKEN POETRY_PYPI_TOKEN_PYPI UV_PUBLISH_TOKEN UV_PUBLISH_PASSWORD GEM_HOST_API_KEY COMPOSER_AUTH`,
	}
)

// secrets lists what the policy keeps back, unless it is exposed.
func (p Policy) secrets() (paths, pointers, variables []string) {
	kinds := []Secrets{
		ssh, gpg, AWS, GoogleCloud, Azure, otherClouds, GitHubCLI, forges, passwords, browsers, histories, waysOut,
		Claude, Codex, Gemini, Opencode, Copilot, ModelKeys,
	}
	if !p.Registries {
		kinds = append(kinds, registries)
	}
	for _, kind := range kinds {
		paths = append(paths, strings.Fields(kind.paths)...)
		pointers = append(pointers, strings.Fields(kind.pointers)...)
		variables = append(variables, strings.Fields(kind.variables)...)
	}
	return paths, pointers, variables
}

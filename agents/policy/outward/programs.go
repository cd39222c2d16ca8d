package outward

import "fanout/agents/policy/scan"

const (
	pushes     = "pushes to a remote"
	publishes  = "publishes, or changes what a registry holds"
	deploys    = "deploys, or changes things in a cloud"
	onForge    = "writes to a forge"
	onHost     = "acts on another host"
	sends      = "sends data to another host"
	onDatabase = "may change a database on another host"
	mails      = "sends mail"
	asRoot     = "needs another user's rights"
)

const (
	npmVerbs = `publish unpublish deprecate undeprecate dist-tag+add dist-tag+rm owner+add owner+rm access+set access+grant access+revoke
		token+create token+revoke npm+publish npm+tag workspace+*+publish workspaces+foreach+npm+publish`
	npmOptions = "--filter -F -C --dir --cwd --prefix -w --workspace --registry --tag --otp --access"
	sshOptions = "-b -c -D -E -e -F -I -i -J -L -l -m -O -o -P -p -Q -R -S -W -w"
)

var (
	npm    = program{does: publishes, needs: "~/.npmrc NPM_TOKEN", verbs: npmVerbs, valued: npmOptions}
	docker = program{
		does: publishes, needs: "/var/run/docker.sock DOCKER_HOST", valued: "-H --host --context -c --config -f --file -p --profile --env-file",
		verbs: `push image+push manifest+push compose+push compose+publish plugin+push buildx+imagetools+create stack+deploy stack+rm
			service+create service+update service+rm`,
		test: withOption("--push --output=type=registry"),
	}
	kubectl = program{
		does: deploys, needs: "~/.kube KUBECONFIG", valued: "-n --namespace --context --kubeconfig --cluster --user -s --server -f -o -l",
		verbs: `apply create delete edit patch replace scale autoscale set label annotate expose run exec cp attach debug drain cordon
			uncordon taint certificate rollout+restart rollout+undo rollout+pause rollout+resume new-app start-build`,
	}
	terraform = program{
		does:  deploys,
		verbs: "apply destroy import refresh taint untaint force-unlock state+rm state+mv state+push workspace+delete run-all+apply run-all+destroy",
	}
	root   = program{does: asRoot, test: always}
	mailer = program{does: mails, test: always}
	login  = program{does: onHost, needs: "SSH_AUTH_SOCK ~/.ssh", valued: sshOptions, test: hasOperand}
	copier = program{does: onHost, needs: "SSH_AUTH_SOCK ~/.ssh", valued: "-e -o --exclude --include --filter", test: namesHost}
	socket = program{does: sends, valued: "-w -p -q -i", test: connects}
	httpie = program{does: sends, valued: "-a --auth -o", test: httpieSends}
)

func publisher(needs, verbs string) program {
	return program{does: publishes, needs: needs, verbs: verbs}
}

func deployer(verbs string) program { return program{does: deploys, verbs: verbs} }

// cloud is for a program with too many verbs to list.
func cloud(needs, verbs string) program {
	return program{does: deploys, needs: needs, verbs: verbs, valued: cloudOptions, test: changesCloud}
}

func forge(needs string) program {
	return program{does: onForge, needs: needs, verbs: forgeVerbs, valued: forgeOptions, test: writesThroughAPI}
}

var programs = map[string]program{
	"git": {
		does: pushes, needs: "SSH_AUTH_SOCK ~/.ssh ~/.git-credentials", valued: scan.GitOptions + " -P --prefix -m",
		verbs: "push send-pack http-push send-email imap-send lfs+push subtree+push svn+dcommit p4+submit review flow+*+publish",
	},
	"hg": {does: pushes, verbs: "push"}, "svn": {does: pushes, verbs: "commit ci import"}, "jj": {does: pushes, verbs: "git+push"},
	"gt": {does: pushes, verbs: "submit"}, "dvc": {does: pushes, verbs: "push"},

	"gh": forge("GH_TOKEN GITHUB_TOKEN ~/.config/gh"), "glab": forge("GITLAB_TOKEN ~/.config/glab-cli"), "tea": forge("GITEA_TOKEN ~/.config/tea"),
	"hub": {does: onForge, verbs: "push pull-request create fork delete issue+create release+create"},

	"npm": npm, "pnpm": npm, "yarn": npm, "bun": npm, "docker": docker, "podman": docker, "buildah": docker, "nerdctl": docker,
	"cargo": publisher("~/.cargo/credentials.toml", "publish yank release owner"), "twine": publisher("~/.pypirc", "upload register"),
	"gem": publisher("~/.gem/credentials", "push yank owner"), "dotnet": publisher("", "nuget+push nuget+delete"),
	"nuget": publisher("", "push delete"), "pod": publisher("", "trunk+push repo+push"), "mix": publisher("", "hex.publish"),
	"dart": publisher("", "pub+publish"), "flutter": publisher("", "pub+publish"), "cabal": publisher("", "upload"),
	"maturin": publisher("", "upload publish"), "conan": publisher("", "upload"), "lerna": publisher("", "publish version"),
	"docker-compose": publisher("", "push"), "skopeo": publisher("", "copy delete sync"), "crane": publisher("", "push copy delete tag"),
	"oras": publisher("", "push"), "hf": publisher("", "upload*"), "huggingface-cli": publisher("", "upload*"),
	"np":         {does: publishes, test: always},
	"goreleaser": {does: publishes, test: releases},

	"kubectl": kubectl, "oc": kubectl, "terraform": terraform, "tofu": terraform, "terragrunt": terraform,
	"helm": {does: deploys, needs: "~/.kube KUBECONFIG", valued: kubectl.valued + " --kube-context", verbs: "install upgrade uninstall delete rollback push"},
	"aws": {
		does: deploys, needs: "~/.aws AWS_SECRET_ACCESS_KEY", valued: cloudOptions, test: changesAWS,
		verbs: "s3+rm s3+mb s3+rb s3+mv cloudformation+deploy lambda+invoke",
	},
	"gcloud": cloud("~/.config/gcloud", "*+deploy"), "gsutil": cloud("~/.config/gcloud", "mb rb"), "bq": cloud("~/.config/gcloud", "mk load"),
	"az": cloud("~/.azure", "*+up"), "azd": cloud("~/.azure", "up down provision"), "doctl": cloud("~/.config/doctl", "*+create"),
	"fly": cloud("~/.fly", "launch"), "flyctl": cloud("~/.fly", "launch"), "heroku": cloud("HEROKU_API_KEY", "run"), "eksctl": cloud("~/.aws", "create"),
	"wrangler": cloud("CLOUDFLARE_API_TOKEN", "deploy"), "firebase": cloud("", "deploy"), "netlify": cloud("NETLIFY_AUTH_TOKEN", "deploy"), "railway": cloud("", "up down"),
	"hcloud": cloud("HCLOUD_TOKEN", "*+create"), "linode-cli": cloud("", "*+create"), "oci": cloud("~/.oci", "*+*+launch"), "s3cmd": cloud("", "del mb rb"),
	"rclone": cloud("~/.config/rclone", "copyto purge"), "argocd": cloud("", "app+sync"), "flux": cloud("~/.kube KUBECONFIG", "bootstrap reconcile"),
	"vercel": {does: deploys, needs: "VERCEL_TOKEN", verbs: "deploy", valued: "--token -t --scope -S --cwd", test: vercelDeploys},
	"pulumi": deployer("up update destroy import refresh stack+rm"), "cdk": deployer("deploy destroy bootstrap"),
	"cdktf": deployer("deploy destroy"), "sam": deployer("deploy delete sync publish"), "serverless": deployer("deploy remove rollback"),
	"sls": deployer("deploy remove rollback"), "sst": deployer("deploy remove"), "amplify": deployer("push publish delete"),
	"supabase": deployer("db+push functions+deploy functions+delete secrets+set secrets+unset projects+create projects+delete"),
	"helmfile": deployer("apply sync destroy"), "skaffold": deployer("run deploy delete"), "nomad": deployer("run stop job+run job+stop"),
	"kamal": deployer("deploy redeploy setup rollback remove"), "cap": deployer("*+deploy*"), "eb": deployer("deploy create terminate"),
	"eas": deployer("submit update build deploy"), "packer": deployer("build"), "mkdocs": deployer("gh-deploy"),
	"prisma":   deployer("migrate+deploy"),
	"vault":    deployer("write delete kv+put kv+delete"),
	"gh-pages": {does: pushes, test: always}, "surge": {does: deploys, test: always},
	"ansible": {does: onHost, test: runsPlaybook}, "ansible-playbook": {does: onHost, test: runsPlaybook},

	"sudo": root, "sudoedit": root, "doas": root, "su": root, "pkexec": root, "run0": root,
	"ssh": login, "sftp": login, "mosh": login, "ssh-copy-id": login, "ftp": login, "lftp": login, "scp": copier, "rsync": copier,
	"curl": {does: sends, valued: CurlOptions, test: curlSends}, "wget": {does: sends, valued: wgetOptions, test: wgetSends},
	"http": httpie, "https": httpie, "xh": httpie, "nc": socket, "ncat": socket, "netcat": socket, "telnet": socket,
	"mail": mailer, "mailx": mailer, "sendmail": mailer, "mutt": mailer, "neomutt": mailer, "msmtp": mailer, "swaks": mailer,
}

package caches

// cache is a folder that a tool writes.
type cache struct {
	// folder is ours. One under xdg is where the tool looks anyway, once XDG_CACHE_HOME has moved.
	folder string
	// variable moves it. With ifSet, that is done only if the user has moved it.
	variable string
	ifSet    bool
	// usual lists where the user's is, if the variable does not say. The first that is named counts.
	usual []string
	// shared lists the settings that the tool keeps there.
	shared []string

	// marks lists the files that show a project to use the tool. With none, it is seeded for any project.
	marks []string
	// linked and copied match what is seeded. Watched matches what changes when they do: by default, their folders.
	linked, copied, watched []string
}

type list = []string

var (
	node   = list{"package.json"}
	maven  = list{"pom.xml"}
	gradle = list{"build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"}
)

var table = []cache{
	{folder: "xdg", variable: "XDG_CACHE_HOME"},

	// Large downloads.
	{folder: "xdg/ms-playwright", usual: list{"$XDG_CACHE_HOME/ms-playwright"}, linked: list{"*-*"}},
	{folder: "xdg/Cypress", usual: list{"$XDG_CACHE_HOME/Cypress"}, marks: node, linked: list{"*"}},
	{folder: "xdg/electron", usual: list{"$XDG_CACHE_HOME/electron"}, marks: node, linked: list{"*/*.zip"}, watched: list{"."}},
	{folder: "xdg/huggingface/hub", usual: list{"$XDG_CACHE_HOME/huggingface/hub"}, linked: list{"*--*"}},
	{folder: "xdg/torch/hub/checkpoints", usual: list{"$XDG_CACHE_HOME/torch/hub/checkpoints"}, linked: list{"*"}},
	{folder: "puppeteer", variable: "PUPPETEER_CACHE_DIR", usual: list{"~/.cache/puppeteer"}, marks: node, linked: list{"*/*"}},

	// JavaScript. YARN_CACHE_FOLDER would also take a later Yarn away from a cache that the project commits.
	{
		folder: "xdg/yarn", variable: "YARN_CACHE_FOLDER", ifSet: true, usual: list{"$XDG_CACHE_HOME/yarn"},
		marks: list{"yarn.lock"}, linked: list{"v6/npm-*"},
	},
	{folder: "yarn", variable: "YARN_GLOBAL_FOLDER"},
	{
		folder: "bun", variable: "BUN_INSTALL_CACHE_DIR", usual: list{"$BUN_INSTALL/install/cache", "~/.bun/install/cache"},
		marks: list{"bun.lock", "bun.lockb"}, linked: list{"*@@@*", "@*/*@@@*"},
	},
	{
		folder: "corepack", variable: "COREPACK_HOME", usual: list{"$XDG_CACHE_HOME/node/corepack"},
		marks: node, linked: list{"v1/*/*"}, copied: list{"lastKnownGood.json"},
	},
	{folder: "xdg/node-gyp", variable: "npm_config_devdir", ifSet: true, usual: list{"$XDG_CACHE_HOME/node-gyp"}, marks: node, linked: list{"*"}},
	{folder: "deno", variable: "DENO_DIR"},

	// Python.
	{folder: "pip", variable: "PIP_CACHE_DIR"},
	{folder: "uv/cache", variable: "UV_CACHE_DIR"},
	{folder: "uv/python", variable: "UV_PYTHON_INSTALL_DIR", usual: list{"$XDG_DATA_HOME/uv/python"}, linked: list{"*"}},
	{folder: "uv/tools", variable: "UV_TOOL_DIR"},
	{folder: "poetry", variable: "POETRY_CACHE_DIR"},
	{folder: "pipenv", variable: "WORKON_HOME"},
	{folder: "hatch", variable: "HATCH_DATA_DIR"},
	{folder: "virtualenv", variable: "VIRTUALENV_OVERRIDE_APP_DATA"},
	// Its database has the full path of each hook's environment, so a copy leads to the user's.
	{
		folder: "pre-commit", variable: "PRE_COMMIT_HOME", usual: list{"$XDG_CACHE_HOME/pre-commit"},
		marks: list{".pre-commit-config.yaml"}, copied: list{"db.db"},
	},

	// Cargo rewrites its index in place.
	{
		folder: "cargo", variable: "CARGO_HOME", usual: list{"~/.cargo"}, shared: list{"credentials.toml", "credentials", "bin"},
		marks: list{"Cargo.toml"}, linked: list{"registry/cache/*/*.crate", "git/db/*", "git/checkouts/*/*"},
		copied:  list{"registry/index/*/config.json", "registry/index/*/.cache/*/*", "registry/index/*/.cache/*/*/*"},
		watched: list{"registry/cache/*", "registry/index/*/.cache", "git/checkouts/*"},
	},

	// Java and .NET.
	{folder: "maven", variable: "MAVEN_USER_HOME", usual: list{"~/.m2"}, marks: maven, linked: list{"wrapper/dists/*/*"}},
	{
		folder: "gradle", variable: "GRADLE_USER_HOME", usual: list{"~/.gradle"}, shared: list{"gradle.properties", "init.gradle", "init.gradle.kts", "init.d"},
		marks: gradle, linked: list{"wrapper/dists/*/*/*", "jdks/*"},
	},
	{folder: "dotnet", variable: "DOTNET_CLI_HOME", usual: list{"~"}, shared: list{".nuget/NuGet", ".dotnet/tools"}},
	{folder: "nuget/packages", variable: "NUGET_PACKAGES"},
	{folder: "nuget/http", variable: "NUGET_HTTP_CACHE_PATH"},
	{folder: "nuget/plugins", variable: "NUGET_PLUGINS_CACHE_PATH"},

	// Others.
	{folder: "ruby/gems", variable: "GEM_HOME"},
	{folder: "ruby/specs", variable: "GEM_SPEC_CACHE"},
	{folder: "ruby/bundler", variable: "BUNDLE_USER_CACHE"},
	{
		folder: "composer", variable: "COMPOSER_CACHE_DIR", usual: list{onMac("~/Library/Caches/composer"), "$XDG_CACHE_HOME/composer"},
		marks: list{"composer.json"}, linked: list{"files/*/*/*"},
	},
	{folder: "ccache", variable: "CCACHE_DIR", usual: list{"$XDG_CONFIG_HOME/ccache"}, shared: list{"ccache.conf"}},
	{folder: "ccache/tmp", variable: "CCACHE_TEMPDIR"},
	{folder: "golangci-lint", variable: "GOLANGCI_LINT_CACHE"},
}

// fixed keeps one box's files and processes apart from another's.
var fixed = map[string]string{
	// With hard links, a write to the cache would change every worktree.
	"UV_LINK_MODE": "copy",
	// A server that one build leaves would do the next one's work in the wrong box.
	"MSBUILDDISABLENODEREUSE": "1", "UseSharedCompilation": "false",
}

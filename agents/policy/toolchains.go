package policy

import (
	"strings"

	"fanout/agents/policy/scan"
)

// plainTools build, test, lint or format a project, or convert its files. Every use of them that stays in the worktree is allowed.
const plainTools = `gofmt goimports gofumpt golangci-lint staticcheck govulncheck golint revive gotestsum ginkgo mockgen stringer templ sqlc
	tsc tsgo vue-tsc svelte-check eslint prettier biome oxlint stylelint markdownlint markdownlint-cli2 jest vitest mocha ava tap c8 nyc karma
	vite webpack rollup esbuild tsup parcel babel swc next nuxt nuxi astro ng svelte-kit react-scripts turbo nx knip madge tailwindcss typedoc
	pytest py.test tox nox coverage unittest mypy pyright basedpyright ty ruff black isort flake8 pylint pyflakes pycodestyle pydocstyle
	autopep8 yapf bandit codespell sphinx-build cython django-admin uvicorn flask virtualenv
	rustc rustfmt rustdoc cargo-clippy cc c++ gcc g++ clang clang++ clang-format clang-tidy cppcheck ctest
	java javac kotlinc ktlint scalac scalafmt rspec rubocop standardrb phpunit pest phpstan psalm phpcs phpcbf php-cs-fixer pint
	shellcheck shfmt bats yamllint actionlint hadolint taplo protoc swiftlint swiftformat cloc tokei
	nasm as ld ar objdump readelf size valgrind gcov pdflatex xelatex latexmk bibtex pandoc pdftotext pdfinfo dot convert magick identify ffmpeg ffprobe
	gopls errcheck deadcode gosec gocyclo benchstat dprint cspell vulture pyupgrade pydoc mdbook doxygen swiftc ghc hlint gfortran javap
	autoconf automake autoreconf bison flex otool c++filt addr2line pdftoppm xmllint`

// tool says which uses of a program stay in the project. Its subcommands are written as outward.StartsWith takes them.
type tool struct {
	// only lists the subcommands that are allowed, if not all are, and except those that are not.
	only, except string
	// never lists the words that make it work outside the project. "env:-w" is -w under the subcommand env.
	never string
	// valued lists the options before a subcommand that take the next word.
	valued string
}

const (
	installs = "install uninstall install-* install/* --install"
	nodeDirs = "-C --prefix --cwd --dir --filter -F -w --workspace"
)

var (
	maker = tool{never: installs + " --eval -E SHELL"}
	// A subcommand that these do not have is a script of the project's.
	nodeManager = tool{
		except: `global link unlink config set login logout adduser setup env self-update create dlx store cache version plugin npm node pm+cache`,
		never:  "add:-g install:-g i:-g remove:-g rm:-g uninstall:-g update:-g up:-g --global --location", valued: nodeDirs,
	}
	pythonManager = tool{
		only:  "install sync add remove lock check show list tree build update export env+info env+list fmt test version",
		never: "--system --global -g", valued: "-C --directory",
	}
	maven   = tool{never: "install install:* dependency:purge*"}
	gradle  = tool{never: "install --stop --scan"}
	archive = tool{never: "-P --absolute-names --to-command -I --use-compress-program --checkpoint-action --remove-files -m"}
)

var toolchains = map[string]tool{
	"go": {
		only: "build test vet fmt run mod list doc version env generate tool work get fix clean help", valued: "-C",
		never: "env:-w env:-u clean:-modcache clean:-cache clean:-i -exec -toolexec --exec --toolexec",
	},
	"npm": {
		only: `test t run run-script start install i ci add uninstall remove rm update ls list outdated view info show why explain audit
			dedupe prune pack rebuild init pkg root prefix search help fund config+get`,
		never: "-g* --global --location", valued: nodeDirs,
	},
	"pnpm": nodeManager, "yarn": nodeManager,
	"bun":        {except: nodeManager.except + " upgrade", never: nodeManager.never + " -e --eval -p --print", valued: nodeDirs},
	"deno":       {only: "test lint fmt check task bench doc info run"},
	"playwright": {only: "test"}, "cypress": {only: "run verify"}, "prisma": {only: "generate validate format"},
	"uv": {
		only: `sync add remove lock tree venv build export init version format python+list python+find python+pin
			pip+install pip+uninstall pip+list pip+show pip+freeze pip+check pip+compile pip+sync pip+tree`,
		never: "--system --global --active --break-system-packages", valued: "--directory --project",
	},
	"poetry": pythonManager, "pdm": pythonManager, "pipenv": pythonManager, "hatch": pythonManager, "rye": pythonManager,
	"pre-commit": {only: "run validate-config"}, "mkdocs": {only: "build serve"}, "conda": {only: "list info env+list activate deactivate"}, "nvm": {only: "use ls list current"},
	"cargo": {
		only: `build b check c test t nextest clippy fmt run r bench doc tree metadata add remove update fetch clean fix expand audit deny
			insta llvm-cov tarpaulin udeps outdated machete search info init new generate-lockfile xtask version`,
		never: "--config",
	},
	"rustup": {only: "show which toolchain+list target+list component+list"},
	"make":   maker, "gmake": maker, "ninja": maker, "cmake": maker, "meson": maker, "just": maker, "task": maker, "mage": maker, "rake": maker,
	"bazel": {only: "build test query info version"}, "buf": {only: "lint format build generate breaking"},
	"mvn": maven, "mvnw": maven, "gradle": gradle, "gradlew": gradle, "sbt": {}, "ant": maker,
	"dotnet": {only: "build test run restore format clean list add remove sln new msbuild pack tool+restore", never: "new:install -g --global"},
	// Bundler installs into the system's gems unless it is told otherwise.
	"bundle": {only: "check list show info outdated lock"}, "gem": {only: "list which contents env build"},
	"rails":    {only: "test test:* routes generate g zeitwerk:check"},
	"composer": {except: "global self-update selfupdate config create-project clear-cache", never: "-g --global"},
	"swift":    {only: "build test run package format"}, "zig": {only: "build test fmt run version"},
	"mix":  {only: "test compile format credo dialyzer deps.get"},
	"dart": {only: "test analyze format run pub+get"}, "flutter": {only: "test analyze build pub+get"},
	"cabal": {only: "build test run"}, "stack": {only: "build test run"}, "dune": {only: "build test runtest exec fmt"}, "lake": {only: "build test"},
	"forge": {only: "build test fmt coverage snapshot inspect"}, "hugo": {except: "deploy"}, "xcodebuild": maker,
	"terraform": {only: "fmt validate version"}, "helm": {only: "lint template version"},
	"tar": archive, "zip": archive, "unzip": {never: "-:"}, "gzip": {}, "gunzip": {}, "patch": {},
	"xz": {}, "unxz": {}, "bzip2": {}, "bunzip2": {}, "zstd": {}, "jar": {never: "-P"},
	"colcon": {only: "build test test-result list"}, "scons": maker, "xcodegen": {only: "generate"}, "wasm-pack": {only: "build test"},
	"nest": {only: "build start generate g"}, "expo": {only: "lint export config"}, "drizzle-kit": {only: "generate check"}, "jupyter": {only: "nbconvert"},
	"sqlite3": {never: ".shell* .system* .load*"},
}

// fetchers run a package that they may first download, and environments a program among the project's own dependencies.
const (
	fetchers     = "npx pnpx bunx uvx npm pipx"
	environments = "uv poetry pipenv pdm hatch rye bundle composer pnpm yarn bun"
)

func isProjectTool(name string) bool {
	_, listed := toolchains[name]
	return listed || scan.Among(plainTools, name) || scan.Among(fetchers, name)
}

// changesSources reports whether a word makes a tool change the project, rather than look at it.
func changesSources(word string) bool {
	return scan.Among("-w -i --write --fix fix fmt format install i ci add remove update get tidy generate sync clean", strings.ToLower(word))
}

PREFIX     ?= /usr/local
GORELEASER ?= goreleaser
FUZZTIME   ?= 10s
# Go does not know that the tests build the binary, and would reuse their results after a change to it.
TEST       := go test -count=1
# What the oldest agent CLIs must pass: they start, are policed, are steered, report and resume.
OLDEST_TESTS := TestEveryCallIsHeld|TestAMessageJoinsTheTurn|TestASubagentOutlastsTheTurn|TestClaudeGivesTheCost|GoOnInAnotherWorktree/off|TestInterruptAndResume|TestACPConversation|TestTheCLITellsItsVersion
# opencode 2 is another program than opencode 1, and is tried at more length.
OPENCODE2_TESTS := $(OLDEST_TESTS)|TestACP|Opencode2|Denials|ReadOnly|TestConfinedAgent|TestEachAlone/opencode/native
# Root runs the projects as nobody, who may not be able to read this folder.
PROJECT_TOOLS ?= $(if $(filter 0,$(shell id -u)),/var/cache/git-fanout-test-tools,$(CURDIR)/.tools/projects)

# Not every shell expands the ~ of PREFIX=~/.local.
ROOT := $(if $(filter ~%,$(firstword $(PREFIX))),$(HOME)$(patsubst ~%,%,$(PREFIX)),$(PREFIX))

COMMIT  := $(shell git describe --always --dirty --abbrev=12 --exclude='*' 2>/dev/null)
LDFLAGS := -s -w -X fanout/cmd/cli.commit=$(COMMIT)
# The tag leaves out a Markdown library that we do not use, and that would slow every start.
FLAGS   := -trimpath -tags urfave_cli_no_docs

# What is installed beside the program, by its place under the prefix.
MAN    := share/man/man1/git-fanout.1
BASH   := share/bash-completion/completions/git-fanout
ZSH    := share/zsh/site-functions/_git-fanout
FISH   := share/fish/vendor_conf.d/git-fanout.fish
SHARED := $(MAN) $(BASH) $(ZSH) $(FISH)

.PHONY: help build demo test test-race test-agents test-projects test-hosts soak fuzz lint bench docs share install uninstall dist

help: ## list the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-14s %s\n", $$1, $$2 }' Makefile

build: ## build bin/git-fanout
	CGO_ENABLED=0 go build $(FLAGS) -ldflags '$(LDFLAGS)' -o bin/git-fanout ./cmd/git-fanout

demo: build ## run a small plan in a scratch repository
	PATH="$(CURDIR)/bin:$$PATH" git fanout demo

test: ## run the tests, which need only Go and git
	$(TEST) ./...

test-race: ## run the tests, and the binary that they drive, under the race detector
	FANOUT_TEST_RACE=1 $(TEST) -race -timeout 30m ./...

test-agents: ## install five real agent CLIs from npm, oldest and newest, and drive them against a mock model
	fixtures/agentcli/install.sh
	$(TEST) -tags agents -timeout 20m ./agents/preset ./fixtures/realagents ./fixtures/frontends/agents
	FANOUT_TEST_AGENTS=oldest $(TEST) -tags agents ./agents/preset -run '$(OLDEST_TESTS)'
	FANOUT_TEST_AGENTS=opencode2 $(TEST) -tags agents ./agents/preset ./fixtures/realagents -run '$(OPENCODE2_TESTS)'

test-projects: ## install Node, Python, Go and Rust tools with micromamba, and run tasks in small real projects
	fixtures/projects/install.sh "$(PROJECT_TOOLS)"
	FANOUT_TEST_TOOLS="$(PROJECT_TOOLS)" $(TEST) -tags projects -timeout 20m ./fixtures/projects

test-hosts: ## run tasks through a real sshd and Slurm on this machine, as root
	$(TEST) -tags hosts ./fixtures/hosts

soak: ## kill processes and cut the power at random, and check that nothing is lost
	$(TEST) ./fixtures/soak -v -timeout 60m -kills 1000 -fills 20 -cuts 100 -rapid.checks 100

fuzz: ## fuzz each parser that we wrote for FUZZTIME (10s)
	grep -r --include='*_test.go' -o '^func Fuzz[A-Za-z]*' agents | sed 's|/[^/]*:func | |' | while read -r package name; do \
		go test "./$$package" -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) || exit; done

lint: ## run golangci-lint
	golangci-lint run

bench: build ## time git fanout beside plain git
	go run ./fixtures/bench -binary bin/git-fanout $(BENCH)

docs: build ## write docs/commands.md and the state diagram from the program
	$(TEST) ./orchestrate/lifecycle -run TestDiagram -update
	bin/git-fanout manual > docs/commands.md

share: build
	mkdir -p $(dir $(SHARED))
	bin/git-fanout manual --roff > $(MAN)
	bin/git-fanout completion bash > $(BASH)
	bin/git-fanout completion zsh > $(ZSH)
	bin/git-fanout completion fish > $(FISH)

install: share ## install the program, its man page and completions under PREFIX (/usr/local)
	mkdir -p $(foreach folder,bin $(dir $(SHARED)),"$(DESTDIR)$(ROOT)/$(folder)")
	install -m 755 bin/git-fanout "$(DESTDIR)$(ROOT)/bin/git-fanout"
	for file in $(SHARED); do install -m 644 $$file "$(DESTDIR)$(ROOT)/$$file" || exit; done

uninstall: ## remove what install put under PREFIX
	rm -f $(foreach file,bin/git-fanout $(SHARED),"$(DESTDIR)$(ROOT)/$(file)")

dist: share ## build archives for Linux and macOS, and .deb packages, in dist/ with GoReleaser
	$(GORELEASER) release --snapshot --clean

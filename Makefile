COMMIT  := $(shell git describe --always --dirty --abbrev=12 2>/dev/null)
LDFLAGS := -s -w -X fanout/cmd/cli.commit=$(COMMIT)

.PHONY: help build demo test test-agents lint bench

help: ## list the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-12s %s\n", $$1, $$2 }' Makefile

build: ## build bin/git-fanout
	CGO_ENABLED=0 go build -trimpath -ldflags '$(LDFLAGS)' -o bin/git-fanout ./cmd/git-fanout

demo: build ## run a small plan in a scratch repository
	PATH="$(CURDIR)/bin:$$PATH" git fanout demo

test: ## run the tests, which need only Go and git
	go test ./...

test-agents: ## install five real agent CLIs from npm, and drive them against a mock model
	fixtures/agentcli/install.sh
	go test -tags agents -timeout 20m ./agents/preset ./fixtures/realagents

lint: ## run golangci-lint
	golangci-lint run

bench: build ## time git fanout beside plain git
	go run ./fixtures/bench -binary bin/git-fanout $(BENCH)

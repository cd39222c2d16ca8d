# Run by make dist, which first writes the man page and completions into share/.
version: 2
project_name: git-fanout

builds:
  - main: ./cmd/git-fanout
    binary: bin/git-fanout
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    tags: [urfave_cli_no_docs]
    ldflags: ["-s -w -X fanout/cmd/cli.commit={{ slice .FullCommit 0 12 }}{{ if .IsGitDirty }}-dirty{{ end }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

snapshot:
  # The time comes first, so that dpkg takes a later commit for an upgrade.
  version_template: "{{ .Version }}+git{{ .CommitTimestamp }}.{{ .ShortCommit }}"

# An archive is laid out as a prefix is.
archives:
  - wrap_in_directory: true
    files: ["share/**/*", "README*", "LICENSE*", "docs/**/*"]

nfpms:
  - formats: [deb]
    maintainer: git-fanout
    section: vcs
    description: Run coding agents on tasks in parallel, and land their work through a tested merge queue
    dependencies: ["git (>= 1:2.38)"]
    bindir: /usr
    contents:
      - {src: share/man/man1/git-fanout.1, dst: /usr/share/man/man1/git-fanout.1}
      - {src: share/bash-completion/completions/git-fanout, dst: /usr/share/bash-completion/completions/git-fanout}
      - {src: share/zsh/site-functions/_git-fanout, dst: /usr/share/zsh/vendor-completions/_git-fanout}
      - {src: share/fish/vendor_conf.d/git-fanout.fish, dst: /usr/share/fish/vendor_conf.d/git-fanout.fish}

changelog:
  disable: true

release:
  disable: true

version: "2"

run:
  build-tags: [agents, hosts, projects]

linters:
  enable:
    - copyloopvar
    - depguard
    - errorlint
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    depguard:
      # Imports point down: cmd, orchestrate, then agents, merge and hooks, then worktree, refs, internal.
      rules:
        orchestrate:
          files: ["**/orchestrate/**", "!$test"]
          deny: [{pkg: fanout/cmd}]
        front-ends:
          files: ["**/cmd/**", "!**/cmd/cli/internal.go", "!$test"]
          deny:
            - {pkg: fanout/orchestrate/engine, desc: a front end goes through orchestrate.Service}
            - {pkg: fanout/orchestrate/request, desc: a front end goes through orchestrate.Service}
        engine:
          files: ["**/orchestrate/{engine,lifecycle,jobs,schedule}/**", "!$test"]
          deny: [{pkg: fanout/orchestrate/project}, {pkg: fanout/orchestrate/swarm}, {pkg: fanout/orchestrate/pipeline}, {pkg: fanout/orchestrate/court}]
        middle:
          files: ["**/agents/**", "**/merge/**", "**/hooks/**", "!$test"]
          deny: [{pkg: fanout/cmd}, {pkg: fanout/orchestrate}]
        bottom:
          files: ["**/worktree/**", "**/refs/**", "**/internal/**", "!**/agents/**", "!$test"]
          deny: [{pkg: fanout/cmd}, {pkg: fanout/orchestrate}, {pkg: fanout/agents}, {pkg: fanout/merge}, {pkg: fanout/hooks}]
    errcheck:
      # These only let go of what was read or locked.
      exclude-functions:
        - (io.Closer).Close
        - (*os.File).Close
        - (*os.Root).Close
        - (net.Conn).Close
        - (*net.UnixListener).Close
        - (*fanout/internal/disk.Log).Close
        - os.Remove
        - os.RemoveAll

formatters:
  enable: [gofmt]

version: "2"

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - makezero
    - modernize
    - nilerr
    - nolintlint
    - nosprintfhostport
    - reassign
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign

  settings:
    # The layering. Each rule lists the packages of ours that a folder and its
    # subfolders may import. Tests, cmd and internal may import anything.
    depguard:
      rules:
        card:
          list-mode: lax
          files: ["${config-path}/card/**", "!$test"]
          allow:
            - github.com/carded-mcp/carded/card
            - github.com/carded-mcp/carded/internal
          deny: &layout
            - pkg: github.com/carded-mcp/carded/
              desc: this import runs against the layering; see the depguard rules in .golangci.yml
        verify:
          list-mode: lax
          files: ["${config-path}/verify/**", "!$test"]
          allow:
            - github.com/carded-mcp/carded/verify
            - github.com/carded-mcp/carded/card
            - github.com/carded-mcp/carded/internal
          deny: *layout
        crawler:
          list-mode: lax
          files: ["${config-path}/crawler/**", "!$test"]
          allow:
            - github.com/carded-mcp/carded/crawler
            - github.com/carded-mcp/carded/card
            - github.com/carded-mcp/carded/verify
            - github.com/carded-mcp/carded/internal
          deny: *layout
        trust:
          list-mode: lax
          files: ["${config-path}/trust/**", "!$test"]
          allow:
            - github.com/carded-mcp/carded/trust
            - github.com/carded-mcp/carded/card
            - github.com/carded-mcp/carded/internal
          deny: *layout
        store:
          list-mode: lax
          files: ["${config-path}/store/**", "${config-path}/migrations/**", "!$test"]
          allow:
            - github.com/carded-mcp/carded/store
            - github.com/carded-mcp/carded/migrations
            - github.com/carded-mcp/carded/card
            - github.com/carded-mcp/carded/trust
            - github.com/carded-mcp/carded/internal
          deny: *layout
        registry:
          list-mode: lax
          files: ["${config-path}/registry/**", "!$test"]
          allow:
            - github.com/carded-mcp/carded/registry
            - github.com/carded-mcp/carded/card
            - github.com/carded-mcp/carded/verify
            - github.com/carded-mcp/carded/crawler
            - github.com/carded-mcp/carded/trust
            - github.com/carded-mcp/carded/store
            - github.com/carded-mcp/carded/migrations
            - github.com/carded-mcp/carded/internal
          deny: *layout
        api:
          list-mode: lax
          files: ["${config-path}/api/**", "!$test"]
          allow:
            - github.com/carded-mcp/carded/api
            - github.com/carded-mcp/carded/card
            - github.com/carded-mcp/carded/trust
            - github.com/carded-mcp/carded/registry
            - github.com/carded-mcp/carded/internal
          deny: *layout
        web:
          list-mode: lax
          files: ["${config-path}/web/**", "!$test"]
          allow:
            - github.com/carded-mcp/carded/web
            - github.com/carded-mcp/carded/card
            - github.com/carded-mcp/carded/trust
            - github.com/carded-mcp/carded/registry
            - github.com/carded-mcp/carded/internal
          deny: *layout
        host:
          list-mode: lax
          files: ["${config-path}/host/**", "!$test"]
          allow:
            - github.com/carded-mcp/carded/host
            - github.com/carded-mcp/carded/api/v1
            - github.com/carded-mcp/carded/card
            - github.com/carded-mcp/carded/trust
            - github.com/carded-mcp/carded/internal
          deny:
            - pkg: github.com/carded-mcp/carded/
              desc: hosts import this package, so it builds on card, trust and the API's types alone
            - pkg: github.com/jackc/
              desc: hosts must not have to link a database driver
            - pkg: github.com/labstack/
              desc: hosts must not have to link a web framework
            - pkg: cel.dev/
              desc: hosts must not have to link CEL
            - pkg: github.com/google/cel-go/
              desc: hosts must not have to link CEL
            - pkg: github.com/sigstore/
              desc: hosts must not have to link Sigstore

    nolintlint:
      require-explanation: true
      require-specific: true

  exclusions:
    generated: strict
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/carded-mcp/carded

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

run:
  allow-parallel-runners: true

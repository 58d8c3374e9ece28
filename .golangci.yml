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
    # subfolders may import. Tests, cmd and test may import anything.
    depguard:
      rules:
        card:
          list-mode: lax
          files: ["${config-path}/card/**", "!$test"]
          allow:
            - github.com/carded-mcp/carded/card
            - github.com/carded-mcp/carded/launch
            - github.com/carded-mcp/carded/internal
          deny: &layout
            - pkg: github.com/carded-mcp/carded/
              desc: this import runs against the layering; see docs/architecture.md
        launch:
          list-mode: lax
          files: ["${config-path}/launch/**", "!$test"]
          allow:
            - github.com/carded-mcp/carded/internal
          deny: *layout
        verify:
          list-mode: lax
          files: ["${config-path}/verify/**", "!$test"]
          allow:
            - github.com/carded-mcp/carded/verify
            - github.com/carded-mcp/carded/card
            - github.com/carded-mcp/carded/launch
            - github.com/carded-mcp/carded/internal
          deny: *layout
        crawler:
          list-mode: lax
          files: ["${config-path}/crawler/**", "!$test"]
          allow:
            - github.com/carded-mcp/carded/crawler
            - github.com/carded-mcp/carded/card
            - github.com/carded-mcp/carded/launch
            - github.com/carded-mcp/carded/verify
            - github.com/carded-mcp/carded/internal
          deny: *layout
        trust:
          list-mode: lax
          files: ["${config-path}/trust/**", "!$test"]
          allow:
            - github.com/carded-mcp/carded/trust
            - github.com/carded-mcp/carded/card
            - github.com/carded-mcp/carded/launch
            - github.com/carded-mcp/carded/internal
          deny: *layout
        store:
          list-mode: lax
          files: ["${config-path}/store/**", "${config-path}/migrations/**", "!$test"]
          allow:
            - github.com/carded-mcp/carded/store
            - github.com/carded-mcp/carded/migrations
            - github.com/carded-mcp/carded/card
            - github.com/carded-mcp/carded/launch
            - github.com/carded-mcp/carded/trust
            - github.com/carded-mcp/carded/internal
          deny: *layout
        wire-types:
          list-mode: lax
          files: ["${config-path}/api/v1/**", "${config-path}/internal/apiclient/**", "!$test"]
          allow:
            - github.com/carded-mcp/carded/api/v1
            - github.com/carded-mcp/carded/card
            - github.com/carded-mcp/carded/launch
            - github.com/carded-mcp/carded/trust$
            - github.com/carded-mcp/carded/trust/signed
            - github.com/carded-mcp/carded/internal
          deny: *layout
        # The slash after registry admits its parts, and not the package that starts them.
        registry:
          list-mode: lax
          files: ["${config-path}/registry/**", "!$test"]
          allow:
            - github.com/carded-mcp/carded/registry/
            - github.com/carded-mcp/carded/api/v1
            - github.com/carded-mcp/carded/card
            - github.com/carded-mcp/carded/launch
            - github.com/carded-mcp/carded/verify
            - github.com/carded-mcp/carded/crawler
            - github.com/carded-mcp/carded/trust
            - github.com/carded-mcp/carded/store
            - github.com/carded-mcp/carded/internal
          deny: *layout
        api:
          list-mode: lax
          files: ["${config-path}/api/**", "!$test"]
          allow:
            - github.com/carded-mcp/carded/api
            - github.com/carded-mcp/carded/card
            - github.com/carded-mcp/carded/launch
            - github.com/carded-mcp/carded/trust
            - github.com/carded-mcp/carded/registry
            - github.com/carded-mcp/carded/internal
          deny: *layout
        web:
          list-mode: lax
          files: ["${config-path}/web/**", "!$test"]
          allow:
            - github.com/carded-mcp/carded/web
            - github.com/carded-mcp/carded/api/v1
            - github.com/carded-mcp/carded/card
            - github.com/carded-mcp/carded/launch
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
            - github.com/carded-mcp/carded/launch
            - github.com/carded-mcp/carded/trust
            - github.com/carded-mcp/carded/internal
          deny:
            - pkg: github.com/carded-mcp/carded/
              desc: hosts import this package, so it builds on card, launch, trust and the wire types alone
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
        # Only the operator's commands run a registry. The others are its clients.
        commands:
          list-mode: lax
          files: ["${config-path}/internal/**", "!${config-path}/internal/cli/operator/**", "!$test"]
          allow:
            - github.com/carded-mcp/carded/api/v1
          deny:
            - pkg: github.com/carded-mcp/carded/api
              desc: reach the registry through internal/apiclient
            - pkg: github.com/carded-mcp/carded/registry
              desc: reach the registry through internal/apiclient
            - pkg: github.com/carded-mcp/carded/store
              desc: reach the registry through internal/apiclient
            - pkg: github.com/carded-mcp/carded/web
              desc: reach the registry through internal/apiclient
        # This is a rule of its own because depguard misreads a list in which one entry starts another.
        libraries:
          list-mode: lax
          files: ["!${config-path}/cmd/**", "!${config-path}/internal/cli/**", "!$test"]
          deny:
            - pkg: github.com/carded-mcp/carded/internal/cli
              desc: only cmd/carded imports the commands
        product:
          list-mode: lax
          files: ["!${config-path}/test/**", "!$test"]
          deny:
            - pkg: github.com/carded-mcp/carded/test
              desc: the product does not import its test kit
        json:
          list-mode: lax
          deny:
            - pkg: encoding/json
              desc: use github.com/go-json-experiment/json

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

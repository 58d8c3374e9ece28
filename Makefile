GO ?= go
export GO

.PHONY: build run test race bench lint demo install postgres dist

# Builds bin/carded. Without cgo it starts faster, and LD_PRELOAD cannot put code into a guard.
build:
	CGO_ENABLED=0 $(GO) build -o bin/carded ./cmd/carded

# Starts the registry. Flags go in ARGS: make run ARGS='--listen 127.0.0.1:9000'
run: build postgres
	bin/carded serve $(ARGS)

# Go's default of 10 minutes a package is too short for a cold build on two cores.
TEST = $(GO) test -timeout 45m

test: postgres
	$(TEST) ./...

# Runs every test once, like test, with the race detector wherever it can see the
# product's code. It cannot in the packages that drive the built program.
DRIVERS = '/(scripts|test/(conformance|demo|e2e|faults|hosts|released))$$'
race: postgres
	$(TEST) -race $$($(GO) list ./... | grep -Ev $(DRIVERS))
	$(TEST) $$($(GO) list ./... | grep -E $(DRIVERS))

# Measures the built program beside its peers. Needs Linux, wrk and opa. Flags go in ARGS.
bench: build postgres
	$(GO) build -o bin/bench ./test/bench
	@bin/bench $(ARGS)

# Most hosts run the command line on macOS or Windows, so those are vetted too.
# The linter caches absolute paths, so a cache shared between clones gives false findings.
lint:
	$(GO) vet ./...
	GOLANGCI_LINT_CACHE="$(CURDIR)/bin/lint-cache" golangci-lint run ./...
	GOOS=darwin $(GO) vet ./...
	GOOS=windows $(GO) vet ./...

# Shows a server being approved, growing and being revoked, offline.
demo: build postgres
	$(GO) build -o bin/demo ./test/demo
	@bin/demo -carded bin/carded

# Builds archives and their checksums in dist/: make dist VERSION=v1.2.3 PLATFORMS='linux/amd64'
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
dist:
	@scripts/dist $(PLATFORMS)

# Installs carded in $GOBIN, by default ~/go/bin.
install:
	CGO_ENABLED=0 $(GO) install ./cmd/carded

# Installs PostgreSQL's programs if they are missing.
postgres:
	@scripts/install-postgres

VERSION := 0.1.0
PREFIX ?= /usr/local
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
BENCH ?= .

TOOLS := $(patsubst %/main.go,%,$(wildcard kafka-*/main.go))
MODULES := pkg $(TOOLS) test

export CGO_ENABLED := 0
export VERSION TOOLS

.PHONY: build demo test e2e bench lint sandbox install uninstall dist clean

build:
	@packaging/build bin

demo: build
	bin/kafka-assign-gen --from examples/cluster.json | bin/kafka-swap-plan --replace 3=9

test:
	go test -trimpath -count 1 work

e2e:
	go test -trimpath -tags e2e -count 1 -timeout 25m -v ./test/e2e

bench:
	go test -trimpath -tags bench -run '^$$' -bench '$(BENCH)' -benchtime 1x -v -timeout 60m ./test/bench

# Each module must also stand alone, as a release builds it. A checkout has its own lint cache:
# under -trimpath, a shared one serves findings in another checkout's files, past their //nolint.
lint: export GOLANGCI_LINT_CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/kafka-pipekit/lint$(CURDIR)
lint:
	@set -e; for module in $(MODULES); do \
		echo "lint $$module"; \
		(cd $$module && GOWORK=off go mod tidy -diff && \
			go vet -trimpath -tags e2e,bench ./... && GOFLAGS="$$(go env GOFLAGS) -trimpath" golangci-lint run ./...); \
	done
	GOOS=darwin GOARCH=arm64 go build -trimpath $(TOOLS:%=./%)

sandbox:
	go build -trimpath -o bin/ ./test/sandbox/cmd/sandbox

install: build
	@packaging/lay-out bin "$(DESTDIR)$(PREFIX)"

uninstall:
	@packaging/lay-out --remove "$(DESTDIR)$(PREFIX)"

dist: build
	@packaging/dist $(PLATFORMS)

clean:
	rm -rf bin build dist

.DEFAULT_GOAL := help

# $(call with,SET) before a command puts that tool set of development/tools.sh on its PATH.
with = tools=$$(development/tools.sh $(1)) && PATH="$$tools:$$PATH"

# Every build tag of ours, so that lint and vet see the tests that `make test` leaves out.
TAGS := $(shell grep -rhE --include='*.go' '^//go:build [a-z]+$$' . | cut -d' ' -f2 | grep -vxE 'linux|darwin|unix|ignore' | sort -u | paste -sd, -)

# Integration tests mostly wait, so run more of them than there are cores.
PARALLEL ?= 12
BENCH ?= .
CHAOS ?= 10m
PACKAGES ?= ./...

# -count=1 because go test cannot see that the binary under test has changed. Vet is left to lint, and -w links faster.
GO_TEST = go test -count=1 -vet=off -ldflags=-w

# Not `go run`, which calls Ctrl-C a failure.
DEMO = go build -o bin/development/demo ./development/demo && exec bin/development/demo

.PHONY: help build test test-race lint demo dev bench chaos chaos-trino

help: ## List the targets
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | sort | awk -F':.*## ' '{printf "  make %-17s %s\n", $$1, $$2}'

build: ## Build bin/trino-rollout
	go build -o bin/trino-rollout ./cmd/trino-rollout

test: ## Run the unit and integration tests
	$(call with,kubernetes) $(GO_TEST) -timeout=20m -parallel=$(PARALLEL) $(PACKAGES)

test-race: ## Run the product's unit tests under the race detector, which needs a C compiler
	$(GO_TEST) -race ./cmd/... ./pkg/...

lint: ## Run golangci-lint, which includes go vet
	$(call with,golangci-lint) golangci-lint run --build-tags='$(TAGS)'

demo: ## Change three clusters at once, without the daemon and with it
	@$(DEMO)

dev: ## Leave a fleet and the daemon running, to try with kubectl
	@$(DEMO) -stay

# One package at a time, so that no benchmark measures another.
bench: ## Run every benchmark, or those that match BENCH=regexp
	$(call with,kubernetes) go test -p=1 -run='^$$' -bench='$(BENCH)' -timeout=60m ./...

chaos_test = $(call with,kubernetes) go test -tags=$(1) -count=1 -v -timeout=0 ./development/harness/chaos -length=$(CHAOS) $(if $(SEED),-seed=$(SEED))

chaos: ## Roll, label and drain amid faults, for CHAOS=10m; SEED=n repeats the choices
	$(call chaos_test,chaos)

chaos-trino: ## The same on the real node and real Trino under load, with bad releases and a gateway that restarts
	$(call chaos_test,'chaos realtrino') -run='^TestChaosOnTrino$$'

include $(wildcard development/make/*.mk)

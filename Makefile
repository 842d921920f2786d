.DEFAULT_GOAL := help
.PHONY: help build test lint mutants simulate bench demo demo-trino dev manifests image dist release

help:
	@awk -F':.*## ' '/^[a-z-]+:.*## / {printf "  make %-11s %s\n", $$1, $$2}' Makefile
	@echo; echo 'Suites, for make test SUITE=NAME:'
	@sed -n 's/^## suite /  /p' Makefile

# $(call with,SET) before a command puts that tool set of development/tools/tools.sh on its PATH.
with = tools=$$(development/tools/tools.sh $(1)) && PATH="$$tools:$$PATH"

build: ## Build bin/trino-rollout
	go build -o bin/trino-rollout ./cmd/trino-rollout

# Tests

SUITE ?= default
PACKAGES ?= ./...
# Integration tests mostly wait, so run more of them than there are cores.
PARALLEL ?= 12

# -count=1 because go test cannot see that the binary under test has changed. Vet is left to lint, and -w links faster.
GO_TEST = go test -count=1 -vet=off -ldflags=-w
KUBE_TEST = $(call with,kubernetes) $(GO_TEST)
TRINO_TEST = $(KUBE_TEST) -tags=realtrino -v -timeout=180m
CHAOS_FLAGS = -v -timeout=0 ./development/harness/chaos -length=$(or $(FOR),10m) $(if $(SEED),-seed=$(SEED))

feature_files = $(or $(wildcard integration/$(FEATURE)_test.go integration/$(FEATURE)_*_test.go),$(error FEATURE="$(FEATURE)" names no file; integration/README.md lists the features))
feature_tests = $(shell grep -hoE '^func Test[A-Za-z0-9_]+' $(feature_files) | cut -d' ' -f2 | paste -sd'|' -)

suite_default = $(KUBE_TEST) -timeout=20m -parallel=$(PARALLEL) $(if $(FEATURE),./integration -run='^($(feature_tests))$$',$(PACKAGES))
## suite race           The product's quick unit tests under the race detector, which needs a C compiler
suite_race = $(GO_TEST) -race -short ./pkg/...
## suite slow           Tests that mostly wait, such as for slow servers or a lease
suite_slow = $(KUBE_TEST) -tags=slow -timeout=20m -parallel=$(PARALLEL) -v ./integration ./pkg/plan -run='^TestSlow'
## suite good-releases  Twenty good releases under awkward load, on stand-in coordinators
suite_good-releases = $(KUBE_TEST) -tags=goodreleases -timeout=20m -parallel=4 -v ./integration -run='^TestNoGoodReleaseIsRefused$$'
## suite flux           The health expressions for Flux, in Flux's own library
suite_flux = cd development/flux && $(GO_TEST) ./...
## suite upgrade        Today's daemon and chart take the place of the released ones
suite_upgrade = $(KUBE_TEST) -tags=release -timeout=30m ./integration -run='^TestUpgrade'
## suite packaged       Install the last commit as a user would, and roll a fleet with it
suite_packaged = $(GO_TEST) -tags=release -timeout=30m -v ./integration -run='^TestPackaged'
## suite node           Check that the real node runs a pod on this machine
suite_node = $(TRINO_TEST) ./development/cluster/node
## suite trino          Real Trino on the real node under load; CASES=Doctor picks some
suite_trino = $(TRINO_TEST) ./integration/realtrino -run='$(CASES)'
## suite trino-short    The README's path on the real node once, and the real gateway's contract
suite_trino-short = $(TRINO_TEST) ./integration/realtrino -short -run='^(TestRollFailsNoQuery|TestTheRealGatewayKeepsTheContract)$$'
## suite sites          Kill, freeze and part two sites behind the real gateway; CASES=freeze-west picks some
suite_sites = $(TRINO_TEST) -parallel=$(PARALLEL) ./integration/realsites -run='/$(or $(CASES),.)'
## suite chaos          Roll, label and drain amid faults, FOR=10m; SEED=n repeats the choices
suite_chaos = $(KUBE_TEST) -tags=chaos $(CHAOS_FLAGS)
## suite chaos-trino    The same on real Trino under load, with bad releases and a gateway that restarts
suite_chaos-trino = $(KUBE_TEST) -tags=chaos,realtrino $(CHAOS_FLAGS) -run='^TestChaosOnTrino$$'
## suite fuzz           Fuzz each parser, FOR=1m
# Left alone, Go spends up to a minute on shortening each large input that it keeps.
suite_fuzz = grep -rHo --include='*_test.go' '^func Fuzz[A-Za-z]*' pkg | while IFS=': ' read -r file _ name; do \
	echo "$$name"; go test "./$${file%/*}" -run='^$$' -fuzz="^$$name\$$" -fuzztime=$(or $(FOR),1m) -fuzzminimizetime=20x || exit 1; done

test: ## Run the unit and integration tests; or FEATURE=turn; or one of the suites below
	$(or $(suite_$(SUITE)),$(error SUITE="$(SUITE)" is no suite; make help lists them))

# Every build tag of ours, so that lint and vet see every suite.
TAGS = $(shell grep -rhE --include='*.go' '^//go:build [a-z]+$$' . | cut -d' ' -f2 | grep -vxE 'linux|darwin|unix|ignore' | sort -u | paste -sd, -)

lint: ## Run golangci-lint, which includes go vet
	$(call with,golangci-lint) golangci-lint run --build-tags='$(TAGS)' $(PACKAGES)
	$(call with,golangci-lint) && cd development/flux && golangci-lint run

mutants: ## Remove each guard in turn, or those that match GUARD=regexp, and see a test catch it
	cd development/tools/mutants && $(GO_TEST) -tags=mutants -timeout=60m -run='^TestMutants$$/($(GUARD))'

simulate: ## Play random schedules of faults, FOR=1m, or SCHEDULES=1000000 FROM=0
	cd development/simulation && go test -count=1 -timeout=0 -v -run='^TestSchedules$$' $(if $(SCHEDULES),-schedules=$(SCHEDULES),-simulate=$(or $(FOR),1m)) $(if $(FROM),-from=$(FROM))

# One package at a time, so that no benchmark measures another.
bench: ## Run every benchmark, or those that match BENCH=regexp
	$(call with,kubernetes) go test -p=1 -run='^$$' -bench='$(or $(BENCH),.)' -timeout=60m ./...

# Demos

# Not `go run`, which calls Ctrl-C a failure.
demo = go build -o bin/development/$(1) ./development/$(2) && exec bin/development/$(1)

ifeq ($(DAEMON),false)
SCENES = kubernetes
endif

demo: ## Change three clusters at once, without the daemon and with it
	@$(call demo,demo,demo)

demo-trino: ## Upgrade Trino on a real node under load and count failed queries; KIND=StatefulSet, FROM=434, SCENES=lone, CHANGES=2
	@$(call demo,demo-trino,real/realtrino/demo) $(if $(KIND),-kind=$(KIND)) $(if $(FROM),-from=$(FROM)) $(if $(SCENES),-scenes=$(SCENES)) $(if $(CHANGES),-changes=$(CHANGES))

dev: ## Leave a fleet and the daemon running, to try with kubectl
	@$(call demo,demo,demo) -stay

# Releases

PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
IMAGE ?= trino-rollout:dev
IMAGE_ARCH ?= $(shell go env GOARCH)
# docker and podman take the same arguments.
BUILDER ?= buildah
CA_BUNDLE ?= $(firstword $(wildcard /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt /etc/ssl/cert.pem))
# -buildvcs stamps the version, even where GOFLAGS switches it off.
RELEASE_GOFLAGS ?= -trimpath -buildvcs=auto
GORELEASER = $(call with,goreleaser) GOFLAGS='$(RELEASE_GOFLAGS)' PLATFORMS='$(PLATFORMS)' REGISTRY='$(REGISTRY)' \
	CA_BUNDLE='$(CA_BUNDLE)' goreleaser release --clean

manifests: ## Regenerate the plain YAML in jsonnet/manifests
	go test ./development/harness/manifests -count=1 -run TestPlainYAMLIsUpToDate -update

image: ## Build the container image IMAGE, for one architecture
	$(if $(CA_BUNDLE),,$(error found no CA roots: set CA_BUNDLE to a PEM file))
	CGO_ENABLED=0 GOOS=linux GOARCH=$(IMAGE_ARCH) go build $(RELEASE_GOFLAGS) -ldflags='-s -w' -o dist/trino-rollout-linux-$(IMAGE_ARCH) ./cmd/trino-rollout
	chmod 755 dist/trino-rollout-linux-$(IMAGE_ARCH)
	install -m 644 $(CA_BUNDLE) dist/ca-certificates.crt
	$(BUILDER) build --platform linux/$(IMAGE_ARCH) --tag $(IMAGE) .

dist: ## Build a release and publish nothing; with REGISTRY=host/path also its image
	$(GORELEASER) --snapshot

release: ## Publish the checked-out tag; it needs REGISTRY=host/path and the Git host's token
	$(if $(REGISTRY),,$(error name the image's and the chart's place with REGISTRY=host/path))
	$(GORELEASER)

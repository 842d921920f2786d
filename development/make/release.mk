PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
IMAGE ?= trino-rollout:dev
IMAGE_ARCH ?= $(shell go env GOARCH)
# docker and podman take the same arguments.
BUILDER ?= buildah
CA_BUNDLE ?= $(firstword $(wildcard /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt /etc/ssl/cert.pem))

.PHONY: manifests dist release image test-release test-upgrade

manifests: ## Regenerate the plain YAML in jsonnet/manifests
	go test ./development/harness/manifests -count=1 -run TestPlainYAMLIsUpToDate -update

# -buildvcs stamps the version, even where GOFLAGS switches it off.
RELEASE_GOFLAGS ?= -trimpath -buildvcs=auto
GORELEASER = $(call with,goreleaser) GOFLAGS='$(RELEASE_GOFLAGS)' PLATFORMS='$(PLATFORMS)' REGISTRY='$(REGISTRY)' \
	CA_BUNDLE='$(CA_BUNDLE)' goreleaser release --clean

dist: ## Build a release and publish nothing; with REGISTRY=host/path also its image
	$(GORELEASER) --snapshot

release: ## Publish the checked-out tag; it needs REGISTRY=host/path and the Git host's token
	$(if $(REGISTRY),,$(error name the image's and the chart's place with REGISTRY=host/path))
	$(GORELEASER)

image: ## Build the container image IMAGE, for one architecture
	$(if $(CA_BUNDLE),,$(error found no CA roots: set CA_BUNDLE to a PEM file))
	CGO_ENABLED=0 GOOS=linux GOARCH=$(IMAGE_ARCH) go build $(RELEASE_GOFLAGS) -ldflags='-s -w' -o dist/trino-rollout-linux-$(IMAGE_ARCH) ./cmd/trino-rollout
	chmod 755 dist/trino-rollout-linux-$(IMAGE_ARCH)
	install -m 644 $(CA_BUNDLE) dist/ca-certificates.crt
	$(BUILDER) build --platform linux/$(IMAGE_ARCH) --tag $(IMAGE) .

test-release: ## Install the last commit as a user would, and roll a fleet with it
	go test ./integration -tags release -count=1 -timeout 30m -v -run '^TestPackaged'

test-upgrade: ## Swap the released daemon and this one at every step of a turn
	$(call with,kubernetes) go test ./integration -tags release -count=1 -timeout 15m -run '^TestUpgrade'

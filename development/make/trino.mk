.PHONY: test-node test-trino test-trino-short demo-trino

ifeq ($(DAEMON),false)
SCENES = kubernetes
endif
TRINO_TEST = $(call with,kubernetes) $(GO_TEST) -tags=realtrino -v -timeout=180m

test-node: ## Check that the real node runs a pod on this machine
	$(TRINO_TEST) ./development/cluster/node

test-trino: ## Roll real Trino clusters on the real node under load, in every case; CASES=Doctor picks some
	$(TRINO_TEST) ./integration/realtrino -run='$(CASES)'

test-trino-short: ## Take the README's path on the real node once, and hold the real gateway to the stand-in's contract
	$(TRINO_TEST) ./integration/realtrino -short -run='^(TestRollFailsNoQuery|TestTheRealGatewayKeepsTheContract)$$'

# Not `go run`, which calls Ctrl-C a failure.
demo-trino: ## Upgrade two Trino releases on a real node under load and count failed queries; KIND=StatefulSet, FROM=434, SCENES=upgrade
	@go build -o bin/development/demo-trino ./development/real/realtrino/demo && exec bin/development/demo-trino \
		$(if $(KIND),-kind=$(KIND)) $(if $(FROM),-from=$(FROM)) $(if $(SCENES),-scenes=$(SCENES))

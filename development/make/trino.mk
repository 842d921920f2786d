.PHONY: test-trino test-trino-short demo-trino

ifeq ($(DAEMON),false)
SCENES = kubernetes
endif
TRINO_TEST = $(call with,kubernetes) go test -tags=realtrino -count=1 -v -timeout=120m ./integration/realtrino

test-trino: ## Roll real Trino clusters under load, in every case
	$(TRINO_TEST)

test-trino-short: ## Roll current Trino behind the real gateway once, and hold that gateway to the stand-in's contract
	$(TRINO_TEST) -run='^(TestRollFailsNoQuery|TestTheRealGatewayKeepsTheContract)$$'

# Not `go run`, which calls Ctrl-C a failure.
demo-trino: ## Upgrade two real Trino clusters under load and count failed queries; KIND=Deployment, FROM=434, SCENES=upgrade
	@go build -o bin/development/demo-trino ./development/realtrino/demo && exec bin/development/demo-trino \
		$(if $(KIND),-kind=$(KIND)) $(if $(FROM),-from=$(FROM)) $(if $(SCENES),-scenes=$(SCENES))

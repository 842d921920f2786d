.PHONY: test-slow

test-slow: ## Run the tests that mostly wait, such as for slow servers or a lease, which takes some minutes
	$(call with,kubernetes) $(GO_TEST) -tags=slow -timeout=20m -parallel=$(PARALLEL) -v ./integration ./pkg/plan -run='^TestSlow'

.PHONY: test-slow

test-slow: ## Run turns against slow servers and huge answers, which takes some minutes
	$(call with,kubernetes) $(GO_TEST) -tags=slow -timeout=20m -parallel=$(PARALLEL) -v ./integration ./pkg/plan -run='^TestSlow'

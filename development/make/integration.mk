.PHONY: test-feature

feature_files = $(wildcard integration/$(FEATURE)_test.go integration/$(FEATURE)_*_test.go)
feature_tests = $(shell grep -hoE '^func Test[A-Za-z0-9_]+' $(feature_files) | cut -d' ' -f2 | paste -sd'|' -)

test-feature: ## Run the integration tests of one feature, such as FEATURE=turn or FEATURE=turn_gateway
	$(if $(feature_files),,$(error FEATURE="$(FEATURE)" names no file; integration/README.md lists the features))
	$(call with,kubernetes) $(GO_TEST) -timeout=20m -parallel=$(PARALLEL) ./integration -run='^($(feature_tests))$$'

.PHONY: test-sites

CASES ?= .

test-sites: ## Kill, freeze and part two sites at each step, behind the real gateway; CASES=freeze-west picks some
	$(call with,kubernetes) $(GO_TEST) -tags=realtrino -v -timeout=60m -parallel=$(PARALLEL) ./integration/realsites -run='/$(CASES)'

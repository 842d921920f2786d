.PHONY: test-good-releases

test-good-releases: ## Roll out twenty good releases under awkward load, on stand-in coordinators
	$(call with,kubernetes) $(GO_TEST) -timeout=20m -parallel=4 -tags=goodreleases -v ./integration -run='^TestNoGoodReleaseIsRefused$$'

.PHONY: simulate simulate-deployments mutants fuzz

FOR ?= 1m

simulate: ## Run random schedules of faults against the rule for a minute, or FOR=30m, or SCHEDULES=1000000 FROM=0
	cd development/simulation && go test -count=1 -timeout=0 -v -run='^TestSchedules$$' $(if $(SCHEDULES),-schedules=$(SCHEDULES),-simulate=$(FOR)) $(if $(FROM),-from=$(FROM))

simulate-deployments: ## The same for Deployments and their ReplicaSets
	go test -count=1 -timeout=0 -v ./pkg/workload/deployment/simulation -simulate=$(FOR)

mutants: ## Remove each guard in turn, or those that match GUARD=regexp, and see a test catch it
	cd development/tools/mutants && $(GO_TEST) -tags=mutants -timeout=60m -run='^TestMutants$$/($(GUARD))'

# Left alone, Go spends up to a minute on shortening each large input that it keeps.
fuzz: ## Fuzz each parser for a minute, or FOR=10m
	@grep -rHo --include='*_test.go' '^func Fuzz[A-Za-z]*' cmd pkg | while IFS=': ' read -r file _ name; do \
		echo "$$name"; \
		go test "./$${file%/*}" -run='^$$' -fuzz="^$$name\$$" -fuzztime=$(FOR) -fuzzminimizetime=20x || exit 1; \
	done

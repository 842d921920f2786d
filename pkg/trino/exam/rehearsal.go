package exam

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/trino"
)

// rehearsalTime allows for a cold coordinator, which is slower than the one that the sample was taken on.
const rehearsalTime = 3 * sampleTime

// passing is the errors that say how busy a cluster is, and nothing about a query.
var passing = []string{"SERVER_STARTING_UP", "SERVER_SHUTTING_DOWN", "QUERY_QUEUE_FULL", "NO_NODES_AVAILABLE", "USER_CANCELED"}

// validate returns the name of the error with which a query fails, or "". With an error there is no verdict.
func validate(ctx context.Context, on Coordinator, settings *config.Rehearse, q trino.Query) (string, error) {
	if !settings.AsOwner {
		q.User = ""
	}
	name, err := on.Validate(ctx, q)
	if slices.Contains(passing, name) {
		return "", fmt.Errorf("a validation was turned away with %s", name)
	}
	return name, err
}

func (e *Examiner) rehearse(ctx context.Context, s Subject) (model.Finding, error) {
	known, err := e.sampleFor(ctx, s)
	switch {
	case err != nil:
		return model.Finding{}, err
	case len(known.valid) == 0 && known.problem != nil:
		return model.Finding{Blind: true, Note: "no query could be validated before the restart: " + known.problem.Error()}, nil
	case len(known.valid) == 0:
		return model.Finding{Blind: true, Note: "neither it nor a routed peer had a recent query that can be validated"}, nil
	}
	limited, cancel := context.WithTimeout(ctx, rehearsalTime)
	defer cancel()
	broken, excused, errs := make([]string, len(known.valid)), make([]bool, len(known.valid)), make([]error, len(known.valid))
	each(known.valid, func(i int, q trino.Query) bool {
		broken[i], excused[i], errs[i] = regression(limited, s, q)
		return broken[i] == "" && limited.Err() == nil
	})
	if i := slices.IndexFunc(broken, func(name string) bool { return name != "" }); i >= 0 {
		return model.Finding{Bad: fmt.Sprintf("query %s was valid before, and now fails with %s", known.valid[i].ID, broken[i])}, nil
	}
	if errors.Is(limited.Err(), context.DeadlineExceeded) {
		return model.Finding{}, fmt.Errorf("%d queries were not validated within %s", len(known.valid), rehearsalTime)
	} else if err := cmp.Or(errs...); err != nil {
		return model.Finding{}, err
	}
	everywhere := len(slices.DeleteFunc(excused, func(is bool) bool { return !is }))
	note := fmt.Sprintf("%d queries are still valid", len(known.valid)-everywhere)
	if everywhere > 0 {
		note += fmt.Sprintf(", and %d fail on its peers too", everywhere)
	}
	if known.borrowed {
		note += "; the sample is from a peer"
	}
	return model.Finding{Note: note}, nil
}

// sampleFor borrows a sample from a peer where the cluster had no queries, or another leader took it.
// Queries that could not be validated at all are a mistake in the rights, which must not pass for having none.
func (e *Examiner) sampleFor(ctx context.Context, s Subject) (sample, error) {
	known := e.recall(s)
	if len(known.valid) > 0 {
		return known, nil
	}
	var problem error
	for _, peer := range s.Others {
		taken, _, err := take(ctx, peer, s.Settings.Rehearse)
		if len(taken.valid) > 0 {
			known.valid, known.borrowed = taken.valid, true
			e.keep(s, known)
			return known, nil
		}
		problem = cmp.Or(problem, err, taken.problem)
	}
	return known, problem
}

// regression returns the error of a query that fails here alone. excused means that it fails on every peer too.
func regression(ctx context.Context, s Subject, q trino.Query) (errorName string, excused bool, err error) {
	settings := s.Settings.Rehearse
	if name, err := validate(ctx, s.Own, settings, q); name == "" {
		return "", false, err
	}
	var unanswered error
	alone := len(s.Others) == 0
	for _, peer := range s.Others {
		name, err := validate(ctx, peer, settings, q)
		if alone = name == "" && err == nil; alone {
			break
		} else if err != nil {
			unanswered = fmt.Errorf("a peer cannot be asked: %w", err)
		}
	}
	//guard:fails-on-peers-too
	if !alone {
		return "", true, unanswered
	}
	// A table that was being replaced is back by now.
	errorName, err = validate(ctx, s.Own, settings, q)
	return errorName, false, err
}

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

// noAnswer stands for the error of a validation that hangs, as it does on a database that has gone silent.
const noAnswer = "no answer in time"

var (
	// busy is the errors that say how busy a cluster is, and nothing about a query.
	busy = []string{"SERVER_STARTING_UP", "SERVER_SHUTTING_DOWN", "QUERY_QUEUE_FULL", "NO_NODES_AVAILABLE", "USER_CANCELED", "EXCEEDED_TIME_LIMIT"}
	// dropped is the errors that follow when somebody changes a table.
	dropped = []string{"TABLE_NOT_FOUND", "SCHEMA_NOT_FOUND", "COLUMN_NOT_FOUND", "INVALID_VIEW", "VIEW_IS_STALE"}
)

// validate returns the name of the error with which a query fails, or "". With an error there is no verdict.
func validate(ctx context.Context, on Coordinator, settings *config.Rehearse, q trino.Query) (string, error) {
	if !settings.AsOwner {
		q.User, q.Roles = "", ""
	}
	name, err := on.Validate(ctx, q)
	// Where the simplest statement hangs too, they only queue.
	if errors.Is(err, trino.ErrUnfinished) && ctx.Err() == nil {
		if name, err := on.Validate(ctx, trino.Query{User: q.User, Text: "SELECT 1"}); name == "" && err == nil {
			return noAnswer, nil
		}
	}
	if slices.Contains(busy, name) {
		return "", fmt.Errorf("a validation was turned away with %s", name)
	}
	return name, err
}

// retake is what became of one line of the script.
type retake struct {
	line
	// says is unsaid for a line that was not reached, and stands is true where no peer excuses its error.
	says   string
	stands bool
	err    error
}

// asBefore reports an answer that is no worse than the one before the release.
func (l line) asBefore(says string) bool { return says == "" || says == l.said }

func (e *Examiner) rehearse(ctx context.Context, s Subject) (model.Finding, error) {
	known := e.scriptFor(ctx, s)
	switch {
	case len(known.script) == 0 && known.problem != nil:
		return model.Finding{Outcome: model.Unable, Note: "no query could be validated beforehand: " + known.problem.Error()}, ctx.Err()
	case len(known.script) == 0:
		// Only a peer could still supply one.
		return model.Finding{Outcome: model.Unable, Moot: len(s.Others) == 0, Note: "there was no recent query to validate"}, ctx.Err()
	}
	limited, cancel := context.WithTimeout(ctx, rehearsalTime)
	defer cancel()
	retakes := make([]retake, len(known.script))
	for i, l := range known.script {
		retakes[i] = retake{line: l, says: unsaid}
	}
	each(retakes, func(i int) bool {
		r := &retakes[i]
		if r.run(limited, s); limited.Err() != nil {
			*r = retake{line: r.line, says: unsaid}
		}
		return limited.Err() == nil && (!r.stands || r.mayBeDropped(s))
	})
	found, err := review(s, retakes)
	if known.borrowed && found.Outcome == model.Passed {
		found.Note += "; the sample is from a peer"
	}
	return found, cmp.Or(err, ctx.Err())
}

func (r *retake) run(ctx context.Context, s Subject) {
	settings := s.Settings.Rehearse
	if r.says, r.err = validate(ctx, s.Own, settings, r.Query); r.asBefore(r.says) {
		return
	}
	alone := len(s.Others) == 0
	for _, peer := range s.Others {
		says, err := validate(ctx, peer, settings, r.Query)
		if alone = r.asBefore(says) && err == nil; alone {
			break
		} else if err != nil {
			r.err = fmt.Errorf("a peer cannot be asked: %w", err)
		}
	}
	//guard:fails-on-peers-too
	if !alone {
		return
	}
	// A table that was being replaced is back by now.
	r.says, r.err = validate(ctx, s.Own, settings, r.Query)
	r.stands = !r.asBefore(r.says)
}

// mayBeDropped reports an error for which the release need not be to blame, with no peer to tell.
func (r retake) mayBeDropped(s Subject) bool {
	return len(s.Others) == 0 && slices.Contains(dropped, r.says)
}

// refuses takes such an error for the release's only if several queries of that catalog fail, and none works.
func (r retake) refuses(s Subject, all []retake) bool {
	//guard:lone-cluster-drops-tables
	if r.stands && r.mayBeDropped(s) {
		catalog := placesOf(r.Query)[0].catalog
		same := slices.DeleteFunc(slices.Clone(all), func(other retake) bool { return placesOf(other.Query)[0].catalog != catalog })
		return len(same) >= minFailures && !slices.ContainsFunc(same, func(other retake) bool { return !other.stands })
	}
	return r.stands
}

func review(s Subject, retakes []retake) (model.Finding, error) {
	said := map[string]int{}
	var err error
	for _, r := range retakes {
		if r.refuses(s, retakes) {
			return finding(model.Failed, "query %s was valid before, and now fails with %s", r.ID, r.says), nil
		}
		if err = cmp.Or(err, r.err); r.asBefore(r.says) || r.says == unsaid {
			said[r.says]++
		}
	}
	if err != nil {
		return model.Finding{}, err
	}
	//guard:denied-is-not-valid
	if said[""] == 0 && said[denied] > 0 {
		if s.Settings.Rehearse.AsOwner {
			return finding(model.Unable, "every validation is denied: let user %s impersonate the others", s.Settings.User), nil
		}
		return finding(model.Unable, "user %s may read nothing that the queries read, so only the names in them were checked", s.Settings.User), nil
	}
	found := finding(model.Passed, "%d of %d queries are still valid", said[""], len(retakes))
	if said[""] == 0 {
		found.Outcome, found.Moot = model.Unable, said[unsaid] == 0
	}
	add := func(n int, what string) {
		if n > 0 {
			found.Note += fmt.Sprintf(", %d %s", n, what)
		}
	}
	add(said[denied], "are denied as before")
	add(said[unsaid], "were not reached within "+rehearsalTime.String())
	add(len(retakes)-said[""]-said[denied]-said[unsaid], "fail for another cause than the release")
	return found, nil
}

// scriptFor borrows one from a peer where the cluster had no queries, or another leader took its sample.
func (e *Examiner) scriptFor(ctx context.Context, s Subject) sample {
	known := e.recall(s)
	for _, peer := range s.Others {
		if len(known.script) > 0 {
			break
		}
		taken, err := take(ctx, peer, s.Settings.Rehearse)
		known.script, known.problem, known.borrowed = taken.script, cmp.Or(known.problem, err, taken.problem), true
		if len(known.script) > 0 {
			e.keep(s, known)
		}
	}
	return known
}

package observe

import (
	"context"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/volumes"
)

func (s *Storage) readSet(ctx context.Context, set *model.Set, intent model.Resize) model.SetStorage {
	live, err := s.api.GetSet(ctx, set.Key)
	found := model.SetStorage{Set: live, SetKnown: err == nil}
	switch {
	case err != nil:
	case live != nil:
		err = s.readClaims(ctx, &found)
	case intent.Set == set.Key && !volumes.HasOrphan(set):
		// With no pod left to tell, the revision does: a real deletion takes it along, and an orphaning one leaves it.
		found.Orphaned, err = s.api.Orphaned(ctx, model.Key{Namespace: set.Namespace, Name: intent.Outline.Revision})
	}
	if err != nil {
		found.Err = err.Error()
	}
	return found
}

func (s *Storage) readClaims(ctx context.Context, found *model.SetStorage) error {
	set := found.Set
	listed, err := s.api.ListClaims(ctx, set.Namespace, set.Selector)
	if err != nil {
		return err
	}
	found.Claims, found.Expands = map[model.Key]*model.Claim{}, map[string]bool{}
	for _, claim := range listed {
		if _, ok := volumes.TemplateOf(set.SetObject, claim.Key); ok {
			found.Claims[claim.Key] = claim
		}
	}
	// A claim that was made by hand, from a snapshot say, lacks the set's labels.
	for _, template := range set.Volumes {
		for ordinal := set.Start; ordinal < set.Start+set.Replicas && !template.Ephemeral; ordinal++ {
			key := template.Claim(set.Pod(ordinal))
			if found.Claims[key] != nil {
				continue
			}
			claim, err := s.api.GetClaim(ctx, key)
			if err != nil {
				return err
			}
			if claim != nil {
				found.Claims[key] = claim
			}
		}
	}
	for _, claim := range found.Claims {
		if _, known := found.Expands[claim.Class]; !known && claim.Class != "" {
			if found.Expands[claim.Class], err = s.api.Expands(ctx, claim.Class); err != nil {
				return err
			}
		}
	}
	return nil
}

// readPod keeps what it could read: a stale claim can be told without the right to read volumes.
func (s *Storage) readPod(ctx context.Context, pod volumes.Stuck) model.PodStorage {
	var found model.PodStorage
	for _, template := range pod.Set.Volumes {
		claim, err := s.api.GetClaim(ctx, template.Claim(pod.Key()))
		if err != nil {
			found.Err = err.Error()
			return found
		}
		mount := model.Mount{Template: template, Claim: claim}
		if claim != nil && claim.Volume != "" && !volumes.Blocks(mount, pod.Pod) {
			if mount.Tie, err = s.api.GetTie(ctx, claim.Volume); err != nil {
				found.Err = err.Error()
			}
		}
		found.Mounts = append(found.Mounts, mount)
	}
	return found
}

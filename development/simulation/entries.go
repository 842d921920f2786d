package simulation

import (
	"encoding/json"
	"slices"
)

// The judge reads a stored ledger by its JSON alone, and only to learn when the daemon has decided something.
// Whether it was right to is a question for the true state.

// entries is what the ledger says of disruptions.
type entries struct {
	Holds    []holdEntry
	Turns    []clusterEntry
	Stalls   []clusterEntry
	Notes    []struct{}
	Standbys []standbyEntry
	Configs  map[string]struct{}
	Scales   map[string]struct{}
	Resize   struct{ Set string }
	Release  struct{ Pod string }
}

type holdEntry struct{ Pod, Set, UID, Cause, At string }

type standbyEntry struct{ ID string }

type clusterEntry struct {
	Cluster, Step, Cause string
	Backends             []string
	Restarted, Parked    bool
}

func parse[T any](data string) (parsed T) {
	if data != "" {
		check(json.Unmarshal([]byte(data), &parsed))
	}
	return parsed
}

func (c *cluster) is(key string) bool { return key == namespace+"/"+c.name }

func entryOf(list []clusterEntry, c *cluster) *clusterEntry {
	for i := range list {
		if c.is(list[i].Cluster) {
			return &list[i]
		}
	}
	return nil
}

// holds reports a hold that may be on a pod's slot. In a Deployment any may.
func (e entries) holds(p *pod) bool {
	return slices.ContainsFunc(e.Holds, func(h holdEntry) bool { return h.Pod[len(namespace)+1:] == p.name || h.Set == p.set.name })
}

func (e entries) watches(s *set) bool {
	_, has := e.Configs[namespace+"/"+s.name]
	return has
}

func (e entries) resizes(s *set) bool { return e.Resize.Set == namespace+"/"+s.name }

// releaseEntries is what it says of releases.
type releaseEntries struct {
	Clusters []stateEntry
	Refusals []refusalEntry
}

type stateEntry struct {
	Cluster string
	Good    struct {
		ID   string
		Sets map[string]struct{}
	}
	Attempt attemptEntry
}

type attemptEntry struct {
	Wanted                struct{ ID string }
	Purpose, State, Begun string
}

type refusalEntry struct {
	By, Since, Check, Why string
	Release               struct{ ID string }
	Doubted, Mended       bool
}

func (e releaseEntries) of(c *cluster) stateEntry {
	for _, state := range e.Clusters {
		if c.is(state.Cluster) {
			return state
		}
	}
	return stateEntry{}
}

// shown is the release that people see in a cluster's status, and name in their orders.
func (e stateEntry) shown() string {
	return either(e.Attempt.State == "", e.Good.ID, e.Attempt.Wanted.ID)
}

// goes reports an attempt at the owner's release that has had its go.
func (a attemptEntry) goes() bool {
	return a.Purpose != "undo" && a.State != "" && a.State != "waiting" && a.State != "refused" && a.State != "undone"
}

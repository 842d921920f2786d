package simulation

import (
	"encoding/json"
	"slices"
)

// entries is the part of a stored ledger that the judge reads, by its JSON alone.
type entries struct {
	Holds   []holdEntry
	Turns   []clusterEntry
	Stalls  []clusterEntry
	Notes   []struct{}
	Configs map[string]struct{}
	Scales  map[string]struct{}
	Resize  struct{ Set string }
	Release struct{ Pod string }
}

type holdEntry struct{ Pod, UID, Cause, At string }

type clusterEntry struct {
	Cluster, Step, Cause string
	Backends             []string
	Restarted            bool
}

func parseEntries(data string) entries {
	var parsed entries
	if err := json.Unmarshal([]byte(data), &parsed); err != nil {
		panic(err)
	}
	return parsed
}

func entryOf(list []clusterEntry, c *cluster) *clusterEntry {
	for i := range list {
		if list[i].Cluster[len(namespace)+1:] == c.name {
			return &list[i]
		}
	}
	return nil
}

func (e entries) holds(p *pod) bool {
	return slices.ContainsFunc(e.Holds, func(h holdEntry) bool { return h.Pod[len(namespace)+1:] == p.name })
}

func (e entries) resizes(s *set) bool { return e.Resize.Set == namespace+"/"+s.name }

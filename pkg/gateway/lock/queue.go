// Package lock is the fair lock that everybody who shares a gateway takes before deactivating a backend.
package lock

import (
	"encoding/json"
	"fmt"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

var notInName = regexp.MustCompile(`[^a-z0-9]`)

// Name names the Lease of a gateway. Only the host counts: two gateways that share a lock lose nothing, and two
// spellings of one gateway that do not share it lose all. The jsonnet library makes the same name.
func Name(gatewayURL string) string {
	host := gatewayURL
	if parsed, err := url.Parse(gatewayURL); err == nil {
		host = parsed.Hostname()
	}
	name := model.Name + "-gateway-" + notInName.ReplaceAllString(strings.ToLower(host), "-")
	return strings.TrimRight(name[:min(len(name), 253)], "-")
}

// queue is the JSON in the Lease. Daemons of different releases share it.
type queue struct {
	// Issued is the last ticket given out, and Holder the one that holds the lock, or 0.
	Issued  int     `json:"issued"`
	Holder  int     `json:"holder,omitempty"`
	Entries []entry `json:"entries,omitempty"`
}

// entry is a place in the queue, which is in the order of the tickets.
type entry struct {
	id
	Ticket int `json:"ticket"`
	// Beat changes for as long as its owner lives.
	Beat int `json:"beat"`
	// Passes is the last ticket that may go ahead of it.
	Passes int `json:"passes,omitempty"`
}

type id struct {
	Who string `json:"who"`
	// Term tells two runs of the same name apart, and Claim one run's visits to the queue.
	Term  int64 `json:"term,string"`
	Claim int   `json:"claim"`
}

func decode(name string, lease model.Lease) (queue, error) {
	var q queue
	if lease.Queue != "" && (json.Unmarshal([]byte(lease.Queue), &q) != nil || !q.sound()) {
		return q, fmt.Errorf("lease %s holds no queue that can be read: delete it", name)
	}
	return q, nil
}

// sound reports tickets that rise from 1, so that the next is nobody else's, and is not the 0 of a free lock.
func (q *queue) sound() bool {
	last := 0
	for _, e := range q.Entries {
		if e.Ticket <= last {
			return false
		}
		last = e.Ticket
	}
	return last <= q.Issued && q.Issued < math.MaxInt/2
}

func (q *queue) encode(over model.Lease) model.Lease {
	data, _ := json.Marshal(q) // Numbers and strings always encode.
	over.Queue, over.Holder = string(data), ""
	if holder := q.holder(); holder != nil {
		over.Holder = holder.Who
	}
	return over
}

func (q *queue) find(match func(entry) bool) *entry {
	if i := slices.IndexFunc(q.Entries, match); i >= 0 {
		return &q.Entries[i]
	}
	return nil
}

func (q *queue) holder() *entry { return q.find(func(e entry) bool { return e.Ticket == q.Holder }) }

// drop removes entries, and frees the lock if one of them held it.
func (q *queue) drop(gone func(entry) bool) {
	if q.Entries = slices.DeleteFunc(q.Entries, gone); q.holder() == nil {
		q.Holder = 0
	}
}

// join returns the entry of an id, which is put at the back if it has none.
func (q *queue) join(own id) *entry {
	if e := q.find(func(e entry) bool { return e.id == own }); e != nil {
		return e
	}
	q.Issued++
	q.Entries = append(q.Entries, entry{id: own, Ticket: q.Issued})
	return &q.Entries[len(q.Entries)-1]
}

// ahead returns whom a ticket must wait for, or nil.
func (q *queue) ahead(ticket int) *entry {
	if q.Holder == ticket {
		return nil
	}
	//guard:one-lock-holder
	if q.Holder != 0 {
		return q.holder()
	}
	return q.find(func(e entry) bool {
		//guard:lock-is-fair
		return e.Ticket < ticket && e.Passes < ticket
	})
}

package notify

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/report/render"
)

const (
	version = 1
	// maxWaiting bounds one receiver's notices. Past it the oldest goes.
	maxWaiting = 30
)

// record is what has been told, and what is yet to be sent. Its JSON is a stored format.
type record struct {
	Version int             `json:"version"`
	Groups  map[string]told `json:"groups,omitempty"`
	// Outbox is keyed by each receiver's urlFile.
	Outbox map[string][]Notice `json:"outbox,omitempty"`
}

// told is what the receivers know of a group.
type told struct {
	// Started is when the rollout under way did, and Clusters those that it has reached.
	Started  time.Time   `json:"started,omitzero"`
	Clusters []model.Key `json:"clusters,omitempty"`
	Standing []string    `json:"standing,omitempty"`
	// Ledger is the version of the group's ledger when the last notice was made.
	Ledger string `json:"ledger,omitempty"`
}

func decode(stored model.Record) (*record, error) {
	r := &record{Version: version}
	if err := json.Unmarshal([]byte(stored.Data), r); stored.Data != "" && (err != nil || r.Version != version) {
		return nil, fmt.Errorf("ConfigMap %s cannot be read by this release, so nobody is notified; delete it to start afresh", stored.Name)
	}
	if r.Groups == nil {
		r.Groups = map[string]told{}
	}
	if r.Outbox == nil {
		r.Outbox = map[string][]Notice{}
	}
	for group, t := range r.Groups {
		// A backup that is restored into another Kubernetes cluster names versions that are yet to come.
		if older(stored.ResourceVersion, t.Ledger) {
			t.Ledger = ""
			r.Groups[group] = t
		}
	}
	return r, nil
}

// older compares versions of ConfigMaps. The empty one is from before there was any.
func older(version, than string) bool {
	order, err := resourceversion.CompareResourceVersion(version, than)
	return err == nil && order < 0 || version == "" && than != ""
}

func (r *record) encode() string {
	maps.DeleteFunc(r.Groups, func(_ string, t told) bool { return t.Ledger == "" && t.Started.IsZero() && len(t.Standing) == 0 })
	maps.DeleteFunc(r.Outbox, func(_ string, waiting []Notice) bool { return len(waiting) == 0 })
	data, _ := json.Marshal(r) // Strings and the daemon's own times always marshal.
	return string(data)
}

// news returns what a sighting adds to what has been told, and notes it as told.
func (r *record) news(s sighting) (notices []*Notice) {
	t := r.Groups[s.group]
	// A leader that was frozen, or one whose cache lags, sees what has been told long ago.
	//guard:notify-no-old-news
	if older(s.ledger, t.Ledger) {
		return nil
	}
	if t.Started.IsZero() && len(s.rolling) > 0 {
		t.Started = s.now
		notices = append(notices, s.notice("started", config.EventStarted, s.pending, "Group %s has started a rollout: %s.%s", s.group, names(s.pending), s.changes(s.pending)))
	}
	t.Clusters = slices.Compact(slices.SortedFunc(slices.Values(append(t.Clusters, s.rolling...)), model.Key.Compare))
	var standing []string
	for _, key := range slices.Sorted(maps.Keys(s.standing)) {
		known := slices.Contains(t.Standing, key)
		if known || s.standing[key] != nil {
			standing = append(standing, key)
		}
		if !known && s.standing[key] != nil {
			notices = append(notices, s.standing[key])
		}
	}
	if t.Standing = standing; !t.Started.IsZero() && len(s.pending) == 0 {
		notices = append(notices, s.notice("finished", config.EventFinished, t.Clusters, "Group %s has finished its rollout after %s: %s.%s%s", s.group, render.Age(s.now, t.Started), names(t.Clusters), s.changes(t.Clusters), s.checks(t.Clusters)))
		t.Started, t.Clusters = time.Time{}, nil
	}
	if len(notices) > 0 {
		t.Ledger = s.ledger
	}
	r.Groups[s.group] = t
	return notices
}

// post puts a notice into the outbox of each receiver that wants it, and returns how many others had to make room.
func (r *record) post(notice *Notice, receivers []config.Receiver) (dropped int) {
	for _, receiver := range receivers {
		if receiver.Wants(notice.Event) {
			waiting := append(r.Outbox[receiver.URLFile], *notice)
			excess := max(0, len(waiting)-maxWaiting)
			r.Outbox[receiver.URLFile], dropped = waiting[excess:], dropped+excess
		}
	}
	return dropped
}

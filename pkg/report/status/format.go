package status

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const (
	formatVersion = 1
	// maxStored leaves room for the rest of a ConfigMap, whose limit is 1 MiB.
	maxStored = 1000 << 10
)

// stored is the JSON in a status ConfigMap. It has one of the two.
type stored struct {
	PublishedAt time.Time `json:"publishedAt,omitzero"`
	Version     int       `json:"version"`
	Daemon      *Daemon   `json:"daemon,omitempty"`
	Group       *Group    `json:"group,omitempty"`
}

func (s stored) encode() string {
	s.Version = formatVersion
	data, err := json.Marshal(s)
	if err != nil {
		// Only a time that JSON cannot spell gets here. Readers say that the status is unreadable.
		return err.Error()
	}
	return string(data)
}

// edition is an encoded status, without and with the time of its publication.
type edition struct{ content, dated string }

// next keeps the time while the content stays the same, so that an idle daemon writes nothing.
func (e edition) next(content string, now time.Time) edition {
	if content == e.content {
		return e
	}
	// Splicing the time in saves encoding up to a megabyte twice.
	return edition{content, strings.Replace(content, "{", `{"publishedAt":"`+stamp(now).Format(time.RFC3339)+`",`, 1)}
}

// encode abridges a group that would not fit.
func (g *Group) encode() string {
	if data := (stored{Group: g}).encode(); len(data) <= maxStored {
		return data
	}
	g.Abridged = true
	for i := range g.Clusters {
		c := &g.Clusters[i]
		c.Reason.Reason, c.Crashing, c.Images, c.Verdict.Changes = model.Reason{Code: c.Reason.Code}, Reason{}, nil, nil
		for j := range c.Sets {
			s := &c.Sets[j]
			s.Reason, s.After, s.Names, s.Labelled, s.NotResumable = Reason{}, nil, nil, nil, ""
		}
	}
	return stored{Group: g}.encode()
}

func decodeStored(data string) (stored, error) {
	var s stored
	if err := json.Unmarshal([]byte(data), &s); err != nil {
		return s, err
	}
	if s.Version != formatVersion {
		return s, fmt.Errorf("it has format %d and this program reads format %d; use the daemon's version", s.Version, formatVersion)
	}
	return s, nil
}

// decode joins the published statuses, and adds the next thing to do to each reason.
func decode(statuses map[string]string) (Status, error) {
	status := Status{Groups: []Group{}}
	if _, ok := statuses[""]; !ok {
		return status, nil
	}
	own, err := decodeStored(statuses[""])
	if err != nil {
		return status, fmt.Errorf("the daemon's status cannot be read: %w", err)
	}
	if own.Daemon != nil {
		status.Daemon, status.PublishedAt = *own.Daemon, own.PublishedAt
	}
	for _, name := range status.Daemon.Groups {
		group := Group{Name: name, State: Unknown, Clusters: []Cluster{}}
		if record, err := decodeStored(statuses[name]); err == nil && record.Group != nil {
			if group = *record.Group; record.PublishedAt.After(status.PublishedAt) {
				status.PublishedAt = record.PublishedAt
			}
		} else {
			group.Reason.Reason = model.Because(model.CodeStarting, "the daemon has not published the status of group %s yet", name)
		}
		status.Groups = append(status.Groups, group)
	}
	status.advise()
	return status, nil
}

// Read fetches what the daemon of the client's namespace has published, and finds out whether it still runs.
func Read(ctx context.Context, client *kube.Client) (Status, error) {
	return Scope{}.Read(ctx, client)
}

// Read is like the function Read, and adds the other sites if the scope reaches them. It does not narrow.
func (s Scope) Read(ctx context.Context, client *kube.Client) (Status, error) {
	running, err := client.Leading(ctx)
	if err != nil {
		return Status{}, err
	}
	published, err := client.ReadPublished(ctx)
	if err != nil {
		return Status{}, err
	}
	status, err := decode(published.Statuses)
	status.Running, status.Daemon.Namespace = running, client.Namespace
	if s.AllSites || strings.Contains(s.Group, "/") {
		status.addSites(published.Statuses)
	}
	// Only the page needs the formats.
	status.eachReason(func(_ *Group, r *Reason) { r.Form, r.DetailForm = "", "" })
	return status, err
}

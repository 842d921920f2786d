package sites

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// statusFormat is the version of the published status that this release reads.
const statusFormat = 1

var (
	errSilent   = errors.New("its daemon has stopped renewing its lease, so its status is stale")
	errNoDaemon = errors.New("no daemon is running in its namespace")
)

// source is the part of a kube.Client that a poll needs.
type source interface {
	ReadLease(ctx context.Context, name string) (model.Lease, time.Time, error)
	ReadStatus(ctx context.Context, group string) (string, error)
}

// published is what a poll reads of a status. The rest is passed on as it is.
type published struct {
	Version int `json:"version"`
	Daemon  struct {
		Identity string   `json:"identity"`
		Groups   []string `json:"groups"`
	} `json:"daemon"`
	Group struct {
		Upstream *model.Upstream `json:"upstream"`
	} `json:"group"`
}

func parse(data string) (published, error) {
	var status published
	switch {
	case data == "":
		return status, errors.New("its daemon has not published that status yet")
	case json.Unmarshal([]byte(data), &status) != nil || status.Version != statusFormat:
		return status, errors.New("its status cannot be read by this release")
	}
	return status, nil
}

// poller reads one site. A status is written only when it changes, so the leader's lease tells whether it is current.
type poller struct {
	name string
	now  func() time.Time

	// version is the lease's at the last read, which was sent at asked.
	version      string
	asked, heard time.Time
}

func awaited(name string) model.Site {
	return model.Site{Name: name, Unknown: model.Because(model.CodeTurn, "site %s has not answered yet", name)}
}

func unknown(name string, heard time.Time, cause error) model.Site {
	return model.Site{Name: name, Heard: heard, Unknown: model.Because(model.CodeSiteUnknown, "site %s is unknown", name).With("%.500s", cause)}
}

func (p *poller) failed(cause error) model.Site { return unknown(p.name, p.heard, cause) }

func (p *poller) poll(ctx context.Context, from source) model.Site {
	asked := p.now()
	lease, renewed, err := from.ReadLease(ctx, model.Name)
	if err != nil {
		return p.failed(err)
	}
	first, heard := p.version == "", p.heard
	switch {
	case lease.Holder == "":
		return p.failed(errNoDaemon)
	case !first && lease.ResourceVersion != p.version:
		// The renewal came at some time since the last read, which may be long ago.
		heard = p.asked
	case first && asked.Sub(renewed).Abs() < pollEvery:
		heard = asked.Add(-pollEvery)
	}
	// A gap says nothing, and neither does another machine's clock: the next read decides.
	unsure := first || asked.Sub(p.asked) >= StaleAfter
	p.version, p.asked = lease.ResourceVersion, asked
	//guard:stale-site-is-unknown
	if asked.Sub(heard) >= StaleAfter {
		if unsure && p.heard.IsZero() {
			return awaited(p.name)
		}
		return p.failed(errSilent)
	}
	site, err := p.read(ctx, from, lease.Holder)
	if err != nil {
		return p.failed(err)
	}
	p.heard, site.Heard = heard, heard
	return site
}

// read comes after the lease's, so that the statuses are no older than the renewal.
func (p *poller) read(ctx context.Context, from source, leader string) (model.Site, error) {
	site := model.Site{Name: p.name, Statuses: map[string]string{}, Unread: map[string]string{}, Upstreams: map[string]model.Upstream{}}
	data, err := from.ReadStatus(ctx, "")
	if err != nil {
		return site, err
	}
	own, err := parse(data)
	if err != nil {
		return site, err
	}
	if own.Daemon.Identity != leader {
		return site, errors.New("its new leader has not published a status yet")
	}
	site.Statuses[""] = data
	for _, group := range own.Daemon.Groups {
		// A group that the Role does not name yet is unknown by itself, and holds no turn.
		data, err := from.ReadStatus(ctx, group)
		if err != nil && !apierrors.IsForbidden(err) {
			return site, err
		}
		var status published
		if err == nil {
			status, err = parse(data)
		}
		if err != nil {
			site.Unread[group] = fmt.Sprintf("%.500s", err)
			continue
		}
		if site.Statuses[group] = data; status.Group.Upstream != nil {
			site.Upstreams[group] = *status.Group.Upstream
		}
	}
	return site, nil
}

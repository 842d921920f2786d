package status

import (
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/sites"
)

// The leader copies the other sites' statuses beside its own. So any replica can show them, and a reader needs no right there.

// siteLag is the oldest that a known site's answer can be, and time for it to be published there and here.
const siteLag = sites.StaleAfter + 5*publishPause

// Site is another daemon, as this one last saw it.
type Site struct {
	Name string `json:"name"`
	// Unknown says why it cannot be believed. Its Since is when it was last heard, or else first missed.
	Unknown Reason   `json:"unknown,omitzero"`
	Groups  []string `json:"groups,omitempty"`
}

// group stands for a site that is unknown.
func (s Site) group() Group {
	return Group{Name: s.Name, Site: s.Name, State: Unknown, Reason: s.Unknown, Clusters: []Cluster{}}
}

// copyKey stands for a group's name in the store, where that must be a label's value.
func copyKey(site, group string) string {
	sum := sha256.Sum256([]byte(site + "/" + group))
	return fmt.Sprintf("site-%x", sum[:10])
}

// copySites adds the sites' groups to the wanted statuses, and returns the list that leads to them.
func copySites(seen []model.Site, published, wanted map[string]string, now time.Time) []Site {
	// A new leader has heard nothing yet, and must not make an old loss look new.
	since := map[string]time.Time{}
	if last, err := decodeStored(published[""]); err == nil && last.Daemon != nil {
		for _, site := range last.Daemon.Sites {
			since[site.Name] = site.Unknown.Since
		}
	}
	var all []Site
	for _, from := range seen {
		site := Site{Name: from.Name}
		if !from.Unknown.None() {
			site.Unknown = Reason{Reason: from.Unknown, Since: firstTime(from.Heard, since[from.Name], now)}
			site.Unknown.Code = model.CodeSiteUnknown
		}
		statuses := map[string]string{}
		maps.Copy(statuses, from.Statuses)
		delete(statuses, "")
		for group, why := range from.Unread {
			statuses[group] = unreadGroup(from.Name, group, why).encode()
		}
		for _, group := range slices.Sorted(maps.Keys(statuses)) {
			site.Groups, wanted[copyKey(from.Name, group)] = append(site.Groups, group), statuses[group]
		}
		all = append(all, site)
	}
	return all
}

func firstTime(times ...time.Time) time.Time {
	return times[slices.IndexFunc(times, func(t time.Time) bool { return !t.IsZero() })].UTC().Truncate(time.Second)
}

func unreadGroup(site, group, why string) *Group {
	reason := model.Because(model.CodeSiteUnknown, "the status of group %s at site %s cannot be read", group, site).With("%s", why)
	return &Group{Name: group, State: Unknown, Reason: Reason{Reason: reason}, Clusters: []Cluster{}}
}

// addSites appends the other sites' groups as SITE/GROUP. A site that is unknown is one group of its own name.
func (s *Status) addSites(statuses map[string]string) {
	for _, site := range s.Daemon.Sites {
		if !site.Unknown.None() {
			s.Groups = append(s.Groups, site.group())
		}
		for _, name := range site.Groups {
			group := unreadGroup(site.Name, name, "the daemon here has no copy that this program can read")
			if record, err := decodeStored(statuses[copyKey(site.Name, name)]); err == nil && record.Group != nil {
				group = record.Group
			}
			// Nobody keeps a copy current once the daemon here has stopped.
			if !s.Running {
				group = unreadGroup(site.Name, name, "no daemon runs here to read it")
			}
			group.Name, group.Site = site.Name+"/"+name, site.Name
			s.Groups = append(s.Groups, *group)
		}
	}
	s.advise()
}

// lostSite reports the group that stands for a whole site.
func (g Group) lostSite() bool { return g.Site != "" && g.Name == g.Site }

// writeBases writes something that changes whenever one of the group's sets does.
func (g Group) writeBases(w io.Writer) {
	var bases []string
	for _, c := range g.Clusters {
		for _, set := range c.Sets {
			bases = append(bases, set.Basis)
		}
	}
	slices.Sort(bases)
	fmt.Fprintln(w, g.Name, bases)
}

// here leaves out the groups of other sites.
func (s Status) here() Status {
	s.Groups = slices.DeleteFunc(slices.Clone(s.Groups), func(g Group) bool { return g.Site != "" })
	return s
}

package model

// Upstream is all that a group needs to know of another. Its JSON is part of the published status.
type Upstream struct {
	// Waiting says why the group is unfinished, soaking or has a bad release. It is empty once others may follow.
	Waiting string `json:"waiting,omitempty"`
	// Images is those that it runs, sorted.
	Images []string `json:"images,omitempty"`
	// ID is the same from every site. Follows has those of the groups at other sites that it rolls after, at any distance.
	ID      string   `json:"id,omitempty"`
	Follows []string `json:"follows,omitempty"`
	Synced  Synced   `json:"synced,omitzero"`
	Verdicts
}

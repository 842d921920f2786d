// Package podstate sums up each pod of a set in one letter, as a status publishes it.
package podstate

// The letters.
const (
	Current    = 'N' // up to date and up
	Outdated   = 'o' // up, on another revision
	Requested  = 'l' // up to date and up, and labelled for deletion
	Restarting = 'r' // held or terminating
	Down       = 'x' // not up
	Broken     = 'b' // not up, and outdated or labelled
	Missing    = '_'
)

package render

// A status sums up each pod of a set in one of these letters.
const (
	PodCurrent    = 'N' // up to date and up
	PodOutdated   = 'o' // up, on another revision
	PodRequested  = 'l' // up to date and up, and labelled for deletion
	PodRestarting = 'r' // held or terminating
	PodDown       = 'x' // not up
	PodBroken     = 'b' // not up, and outdated or labelled
	PodMissing    = '_'
)

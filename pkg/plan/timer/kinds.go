package timer

// Kind is a kind of state. Its number is never stored.
type Kind uint8

// Each says what has been so since its timer started.
const (
	// Rollouts.
	TemplatesUnchanged Kind = iota // a cluster has these templates
	Unsettled                      // a cluster's templates keep changing
	NoProgress                     // the same pods are down, or a turn is at the same step
	Departing                      // these sets are leaving their group

	// Releases.
	Baseline     // its workers are about to restart in service
	Sampling     // a cluster is about to begin its release
	Awaits       // a cluster cannot go on before another has
	Circle       // that one has been found to wait for it too
	Useless      // the cluster that it waits for runs no query
	Verifies     // a turn is to be at its verify step
	Disputed     // another leader has taken it back from there
	Blocked      // its attempt has restarted nothing
	NotStarted   // a scheduled pod of its target is not Ready
	NeverCounted // a Ready worker of its target is not counted
	Checking     // these pods are being checked
	ProbeFailing // their probe fails
	FailingAlone // it fails while a peer's passes
	Rehearsing   // their rehearsal has been asked for
	CanaryOver   // their canary's time is up
	RunUp        // a pod has been Ready after so many restarts

	// Restarts of a coordinator.
	CoordinatorUp // this run of it is up
	LastList      // its turn is about to restart the first pod

	// Standbys.
	Unwanted     // nothing has asked for a standby
	Unstaffed    // its pods are Ready, and it runs no query
	Unadopted    // its coordinator has taken over, and has no owner
	StandbyCheck // its coordinator is being checked

	// Holds and evictions.
	DeleteUnsent     // a held pod is still there
	EvictionAdmitted // a pod whose eviction was allowed is still there
	Explained        // a refused eviction waits for something other than its stored reason
	Unreserved       // the room that is kept for this pod is no longer needed
	HeldPodGone      // a held pod has gone, and no successor is up
	EvictionRefused  // a refused eviction has not been retried

	// Turns.
	Leaving       // a turn is at its leave step
	Idle          // a cluster has had no query
	IdleUnproven  // a turn has restarted pods, and its cluster is not known to be idle still
	Unlisted      // a draining cluster does not list its queries
	Wave          // a wave is ready to go
	Verifying     // these coordinators are being verified
	Probing       // their probe has been asked for
	Rejoining     // a turn is putting its backends back
	Futile        // a cluster's turn has restarted nothing
	Resting       // such a turn has ended
	Parked        // a turn lacks what it needs to go on
	Unclaimed     // no turn would put back a backend that we switched off
	WorkerUp      // a new worker is Ready
	Uncounted     // a Ready worker is not counted
	NoWorker      // a coordinator has no active worker
	SeenToOutlast // a fresh list of workers has shown one of the last two outlast our patience

	TwoVersions // a cluster's workers and its coordinator differ in version

	// What Trino says of a fleet.
	Removing    // the rule lets a pod of a cluster go
	Unready     // a broken coordinator is in somebody's way
	Identifying // a pod has been asked what it is
	Unexplained // a coordinator lists a worker that the labels do not give it
	SameServer  // a coordinator has not restarted
	TurnWanted  // a cluster asks for its turn
	Workerless  // a cluster has no worker, and wants none
	IdleBefore  // a worker was Ready and not active before its cluster's turn restarted anything
	Terminating // a worker is terminating, and still Ready
	Failing     // a cluster at rest fails the probe
	PeerFailing // a cluster that another would rely on fails the probe
	Outage      // no backend works in the place of a cluster that is out
	Fit         // such a cluster has been asked whether it could serve
	Overwritten // trino-lb has put a cluster back in mid-turn

	// Volumes.
	Stranded     // a claim's node is gone
	Claimless    // a pod lacks its claim
	Released     // a pod that gave up its claims is not up
	ClaimBlocks  // a stale claim keeps a pod from starting
	AwaitsNode   // a claim has grown but for its file system
	Growing      // the same claims are too small
	SetRestless  // a set that is to be re-created is not at rest
	SetAtRest    // it is at rest
	SetDying     // its finalizers keep it
	SetDeleted   // it has gone
	SetRecreated // its successor exists
	SetHeldSmall // its successor has the old sizes
)

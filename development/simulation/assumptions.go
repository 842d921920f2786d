package simulation

// The judge's allowances. The daemon's own disruptions always count, from the moment that their hold is stored.
// A fault from outside counts only once the daemon's reads could have shown it:
//
//   - A pod that goes down counts once the pod cache has it, or once the set's live status does and no other pod of the
//     set has turned Ready since. So a plain delete is unseen while the pod is still Ready.
//   - A cluster that recovers is protected again once the pod cache has that, or the StatefulSet controller is at work.
//   - A change to a set, a budget or the config counts from the next live list, cache update or pass. A live list is good for 10 s.
//   - A query, or a backend that somebody else switches, counts after 20 s, or from the next wave if it came before the
//     last one. For a coordinator's eviction it is 35 s plus the skew.
//
// Requests may be late:
//
//   - A stored hold's delete may arrive at any later time, and a claim's delete after its release was called off.
//   - A delete that was decided on while a policy denied it is denied whenever it arrives.
//   - A webhook's answer counts for 10 s. The API server acts within 50 s more, and on the same pod.
//   - A gateway has no compare-and-swap, so a switch by a replica that was held up counts as from outside.
//     A late deactivation must be undone, or be warned of if its sender fails too.
//
// Further:
//
//   - The replicas' clocks are within 20 s of each other, and do not jump. minReadySeconds and repairAfter are judged by
//     whichever favours the daemon.
//   - A coordinator that has been unready for repairAfter, and does not answer, has no queries.
//   - minAvailableClusters does not protect a cluster that is unavailable or has no active worker.
//   - Stalls are taken from the ledger. The judge checks that none comes early and that all end, not which revisions they spare.
//   - A slot that is added before a ledger has recorded its adopted set may be taken for down, and so stall its cluster.
//   - A turn for a repair, or for an eviction by set, may begin while another set is down. Each pod is still judged as it goes.
//   - A second cluster may be restarted for a bad release that Kubernetes has given it in part: a pod that can do no work
//     on its old version, or any pod once the cluster fails the probe and the first has stalled.
//   - After a long outage of the gateway, any cluster with a new release or a newly adopted set may leave it as if that were bad.
//   - Passes without a pause are accepted between two leaders, and while a cache lags.
//   - When the faults stop, people mend bad templates, lift pauses, `after` and budgets that have no room, scale
//     coordinators up again, bring back nodes whose volumes must be kept, and put back a late deactivation that was
//     warned of. Whoever put a cluster back in mid-turn deletes its held pod, if that delete was lost.
//   - A later stage's cluster that fails the probe on a release which went out unchecked is expedited.
//   - A fix for such a release is promoted if it was refused after Kubernetes had given it to a worker first.
//   - So is a refused release that keeps such a fix from another cluster.
//   - Where an undo puts back templates that were never checked, and they do not work, the owner syncs again and promotes that.
//     So too where its write to one set lands after the owner has changed another, and leaves two versions.
//   - An owner who writes a template again that an undo took away, and means it, promotes it.

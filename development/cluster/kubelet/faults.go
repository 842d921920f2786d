package kubelet

import (
	"time"
)

// Fault is something wrong with the pods of one name.
type Fault int

const (
	// Unready fails the present pod's readiness. Its replacement is healthy.
	Unready Fault = iota
	// NeverReturns spares the present pod and keeps every later one from getting Ready.
	NeverReturns
	// SlotUnready is both: no pod of that name is Ready.
	SlotUnready
	// StuckTerminating keeps a deleted pod Terminating, and as Ready as it was, past its grace period.
	StuckTerminating
)

type injection struct {
	namespace, pod string
	fault          Fault
	at             time.Time
}

// Inject gives the pods of a name a fault until undo is called.
func (k *Kubelet) Inject(namespace, pod string, fault Fault) (undo func()) {
	injected := &injection{namespace: namespace, pod: pod, fault: fault, at: time.Now()}
	change := func(apply func()) {
		k.mu.Lock()
		defer k.mu.Unlock()
		apply()
		for _, w := range k.pods {
			if injected.names(w) {
				w.wake()
			}
		}
	}
	change(func() { k.faults[injected] = struct{}{} })
	return func() { change(func() { delete(k.faults, injected) }) }
}

func (i *injection) names(w *worker) bool {
	return i.namespace == w.pod.Namespace && i.pod == w.pod.Name
}

func (k *Kubelet) faultsOf(w *worker) (unready, stuck bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for injected := range k.faults {
		if !injected.names(w) {
			continue
		}
		present := w.seen.Before(injected.at)
		switch injected.fault {
		case Unready:
			unready = unready || present
		case NeverReturns:
			unready = unready || !present
		case SlotUnready:
			unready = true
		case StuckTerminating:
			stuck = true
		}
	}
	return unready, stuck
}

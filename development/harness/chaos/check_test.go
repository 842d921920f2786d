//go:build chaos

package chaos

import (
	"sync"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/harness/recorder"
)

// demands is every reason that the daemon has been given to restart a pod.
type demands struct {
	mu       sync.Mutex
	images   map[string][]imageChange
	restarts map[string]int
	draining bool
}

type imageChange struct {
	image string
	at    time.Time
}

func newDemands() *demands {
	return &demands{images: map[string][]imageChange{}, restarts: map[string]int{}}
}

func (d *demands) image(set, image string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.images[set] = append(d.images[set], imageChange{image: image, at: time.Now()})
}

func (d *demands) restart(pod string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.restarts[pod]++
}

func (d *demands) drainBegins() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.draining = true
}

func (d *demands) drainEnds(pods []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.draining = false
	for _, pod := range pods {
		d.restarts[pod]++
	}
}

func (d *demands) outdated(deletion recorder.Deletion) (outdated bool) {
	for _, change := range d.images[deletion.Set] {
		if change.at.Before(deletion.At) {
			outdated = change.image != deletion.Image
		}
	}
	return outdated
}

// check fails the test on a breach of the rule, or a restart that nobody asked for.
func (d *demands) check(t *testing.T, history recorder.History) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, moment := range history.Moments {
		if then := (recorder.History{Moments: []recorder.Moment{moment}}); then.MostSetsDown() > 1 || len(moment.Down) > maxUnavailable {
			t.Errorf("at %s these were down together: %v", moment.At.UTC().Format(time.StampMilli), moment.Down)
		}
	}
	if d.draining {
		return // Which pods a drain asks for is known only when it ends.
	}
	upToDate := map[string]int{}
	for _, deletion := range history.Deletions {
		if !d.outdated(deletion) {
			upToDate[deletion.Pod]++
		}
	}
	for pod, restarts := range upToDate {
		if restarts > d.restarts[pod] {
			t.Errorf("%s was restarted %d times while up to date, and labelled or drained %d times", pod, restarts, d.restarts[pod])
		}
	}
}

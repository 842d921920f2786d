package main

import (
	"context"
	"fmt"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/harness/manifests"
	"github.com/trino-rollout/trino-rollout/development/harness/recorder"
)

const labelledPod = "etl-worker-1"

func compare(ctx context.Context, s stage) error {
	plain, err := s.createFleet(ctx, "plain", fleet.RollingUpdate)
	if err != nil {
		return err
	}
	s.screen.note("Three clusters get a new image at once. A PodDisruptionBudget asks for one coordinator to stay.")
	s.screen.legend()
	s.screen.heading("1. Plain Kubernetes")
	without, err := s.watch(ctx, plain, func() error { return plain.ChangeAll(ctx, fleet.Image(fleet.NewImage)) })
	if err != nil {
		return err
	}

	guarded, err := s.createFleet(ctx, "trino")
	if err != nil {
		return err
	}
	d, err := s.startDaemon(ctx, manifests.Params{Namespace: guarded.Namespace})
	if err != nil {
		return err
	}
	defer d.Kill()
	s.screen.heading("2. With trino-rollout")
	with, err := s.watch(ctx, guarded, func() error { return guarded.ChangeAll(ctx, fleet.Image(fleet.NewImage)) })
	if err != nil {
		return fmt.Errorf("%w\n%s", err, d.Log())
	}
	s.screen.heading(fmt.Sprintf("3. kubectl label pod %s %s=%s", labelledPod, fleet.RequestKey, fleet.RequestValue))
	labelled, err := s.watch(ctx, guarded, func() error { return guarded.LabelPod(ctx, labelledPod, fleet.RequestKey, fleet.RequestValue) })
	if err != nil {
		return fmt.Errorf("%w\n%s", err, d.Log())
	}
	s.screen.note(fmt.Sprintf("Restarted: %v", labelled.Order()))
	helmWithout, helmWith, err := s.compareReleases(ctx)
	if err != nil {
		return err
	}
	s.screen.results("StatefulSets", without, with, figure{"time with every coordinator down", func(h recorder.History) string { return seconds(blackout(h)) }})
	s.screen.results("Helm releases", helmWithout, helmWith, figure{"coordinators running in a cluster", mostCoordinators})
	s.screen.note("A pod that is stopping counts as down. Kubernetes has its successor Ready by then, but a coordinator takes its queries with it.")
	return nil
}

// watch makes a change, draws the fleet until it has restarted and come to rest, and returns what happened.
func (s stage) watch(ctx context.Context, f fleet.Fleet, change func() error) (recorder.History, error) {
	witness, err := recorder.Start(ctx, f.Client, f.Namespace)
	if err != nil {
		return recorder.History{}, err
	}
	defer witness.Stop()
	if err := change(); err != nil {
		return recorder.History{}, err
	}
	started := time.Now()
	err = poll(ctx, func(ctx context.Context) (bool, error) {
		done := len(witness.History().Deletions) > 0 && f.RolledOut(ctx) == nil
		pods, err := f.Client.CoreV1().Pods(f.Namespace).List(ctx, metav1.ListOptions{})
		if err == nil {
			s.screen.draw(time.Since(started), pictureOf(pods.Items))
		}
		return done, err
	})
	if err != nil {
		return recorder.History{}, fmt.Errorf("wait for the rollout: %w", err)
	}
	err = witness.Sync(ctx)
	return witness.History(), err
}

// figure is a row of the results.
type figure struct {
	name  string
	value func(recorder.History) string
}

func (s *screen) results(title string, without, with recorder.History, first figure) {
	s.heading(fmt.Sprintf("%-34s%-20s%s", title, "plain Kubernetes", "trino-rollout"))
	for _, row := range []figure{
		first,
		{"most coordinators down at once", func(h recorder.History) string { return strconv.Itoa(h.MostCoordinatorsDown()) }},
		{"most sets down at once", func(h recorder.History) string { return strconv.Itoa(h.MostSetsDown()) }},
		{"pod restarts", func(h recorder.History) string { return strconv.Itoa(len(h.Deletions)) }},
		{"first deletion to last Ready", func(h recorder.History) string { return seconds(h.Span()) }},
	} {
		fmt.Fprintf(s.out, "%-34s%-20s%s\n", row.name, row.value(without), row.value(with))
	}
}

func blackout(h recorder.History) time.Duration {
	var total time.Duration
	for i := 1; i < len(h.Moments); i++ {
		if before := (recorder.History{Moments: h.Moments[i-1 : i]}); before.MostCoordinatorsDown() == len(clusters) {
			total += h.Moments[i].At.Sub(h.Moments[i-1].At)
		}
	}
	return total
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.1fs", d.Seconds()) }

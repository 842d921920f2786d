package main

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/trino-rollout/trino-rollout/development/cluster/controlplane"
	"github.com/trino-rollout/trino-rollout/development/harness/daemon"
	"github.com/trino-rollout/trino-rollout/development/harness/manifests"
	"github.com/trino-rollout/trino-rollout/development/tools"
)

const suggestions = `  export KUBECONFIG=%q
  export PATH=%q:%q:"$PATH"

  kubectl get pods --watch
  kubectl set image statefulsets --all trino=trino:new
  kubectl label pod etl-worker-1 grafana.com/graceful-shutdown=delete-pod
  kubectl set image statefulset/etl-worker trino=trino:broken
  kubectl annotate statefulset/etl-worker trino-rollout/paused=true
  kubectl get events --field-selector involvedObject.kind=StatefulSet
  trino-rollout status

  An image with "broken" in its name never gets Ready.
  The status page is http://%s/
  Edits to %s take effect as you save.
`

func leaveRunning(ctx context.Context, s stage) error {
	f, err := s.createFleet(ctx, "trino")
	if err != nil {
		return err
	}
	d, err := s.startDaemon(ctx, manifests.Params{Namespace: f.Namespace})
	if err != nil {
		return err
	}
	defer d.Kill()
	kubeconfig := filepath.Join(s.dir, "admin.kubeconfig")
	if err := controlplane.WriteKubeconfig(kubeconfig, s.plane.Config, f.Namespace); err != nil {
		return err
	}
	kubectl, err := tools.Find("kubernetes", "kubectl")
	if err != nil {
		return err
	}
	binary, err := daemon.Binary()
	if err != nil {
		return err
	}
	s.screen.heading("Three clusters are up. Try these in another terminal:")
	fmt.Fprintf(s.screen.out, suggestions, kubeconfig, filepath.Dir(binary), filepath.Dir(kubectl), d.Address, d.ConfigFile)

	s.screen.heading("The daemon's log. Ctrl-C stops and removes everything.")
	for shown := 0; ; {
		log := d.Log()
		fmt.Fprint(s.screen.out, log[shown:])
		shown = len(log)
		select {
		case <-ctx.Done():
			return nil
		case <-d.Done():
			return fmt.Errorf("the daemon ended:\n%s", d.Log()[shown:])
		case <-time.After(200 * time.Millisecond):
		}
	}
}

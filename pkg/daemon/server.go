package daemon

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

func (d *daemon) addServer() error {
	listener, err := net.Listen("tcp", d.flags.listenAddress)
	if err != nil {
		return fmt.Errorf("-server.listen-address: %w", err)
	}
	host, err := os.Hostname()
	if err != nil {
		return fmt.Errorf("find the host name: %w", err)
	}
	d.identity = host + "_" + listener.Addr().String()
	d.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	// One bad series must not hide the alerts on all the others.
	d.mux.Handle("GET /metrics", promhttp.HandlerFor(d.registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError, Registry: d.registry}))
	d.mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	d.mux.HandleFunc("GET /ready", d.serveReady)
	d.readiness = append(d.readiness, func() string {
		if d.cache.Synced() {
			return ""
		}
		return d.cache.Unreadable().Text
	})
	d.tasks = append(d.tasks, serve(listener, d.mux))
	return nil
}

func (d *daemon) serveReady(w http.ResponseWriter, _ *http.Request) {
	for _, unready := range d.readiness {
		if why := unready(); why != "" {
			http.Error(w, why, http.StatusServiceUnavailable)
			return
		}
	}
	fmt.Fprintln(w, "ready")
}

// serve is a task that answers on a listener, and finishes the requests under way when it ends.
func serve(listener net.Listener, handler http.Handler) func(context.Context) error {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute}
	return func(ctx context.Context) error {
		failed := make(chan error, 1)
		go func() { failed <- server.Serve(listener) }()
		select {
		case err := <-failed:
			return fmt.Errorf("serve on %s: %w", listener.Addr(), err)
		case <-ctx.Done():
		}
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
		defer cancel()
		if server.Shutdown(grace) != nil {
			return server.Close()
		}
		return nil
	}
}

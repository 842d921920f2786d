package page

import (
	"bytes"
	"encoding/json"
	"net/http"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/report/history"
)

// The page is text from servers and annotations throughout, so it runs nothing but its own script.
const contentPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'"

// Serve adds /api/v1/status and the page to a mux.
func Serve[Status any](mux *http.ServeMux, steps []model.Step, current func() (Status, error), past func() history.History) {
	page := parse(steps)
	type view struct {
		Status    Status
		Timelines map[string]*timeline
	}
	answer := func(contentType string, draw func(*bytes.Buffer, Status) error) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			var body bytes.Buffer
			status, err := current()
			if err == nil {
				err = draw(&body, status)
			}
			if err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
				return
			}
			w.Header().Set("Content-Type", contentType)
			w.Header().Set("Content-Security-Policy", contentPolicy)
			w.Header().Set("X-Content-Type-Options", "nosniff")
			w.Header().Set("Cache-Control", "no-store")
			_, _ = body.WriteTo(w) // The client has gone.
		}
	}
	mux.Handle("GET /api/v1/status", answer("application/json", func(w *bytes.Buffer, s Status) error { return json.NewEncoder(w).Encode(s) }))
	mux.Handle("GET /{$}", answer("text/html; charset=utf-8", func(w *bytes.Buffer, s Status) error {
		return page.Execute(w, view{s, timelines(past(), time.Now())})
	}))
	for _, name := range []string{"page.css", "page.js"} {
		mux.HandleFunc("GET /"+name, func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, assets, name) })
	}
}

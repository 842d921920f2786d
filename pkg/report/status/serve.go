package status

import (
	"net/http"

	"github.com/trino-rollout/trino-rollout/pkg/report/page"
)

// Serve adds /api/v1/status and the page to a mux. They have no login, and so show only what is public.
func Serve(mux *http.ServeMux, current func() (Status, error)) {
	page.Serve(mux, steps, func() (Status, error) {
		s, err := current()
		return s.Public(), err
	})
}

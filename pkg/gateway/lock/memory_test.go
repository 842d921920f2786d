package lock

import (
	"strconv"
	"sync"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// memory stands in for the API server.
type memory struct {
	mu     sync.Mutex
	leases map[string]model.Lease
	writes int
}

// Read returns a Lease.
func (m *memory) Read(name string) model.Lease {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.leases[name]
}

// Write is a compare-and-swap.
func (m *memory) Write(name string, lease model.Lease) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.leases[name].ResourceVersion != lease.ResourceVersion {
		return model.ErrConflict
	}
	if m.leases == nil {
		m.leases = map[string]model.Lease{}
	}
	m.writes++
	lease.ResourceVersion = strconv.Itoa(m.writes)
	m.leases[name] = lease
	return nil
}

package controlplane

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"
)

const auditFile = "audit.log"

// Only daemons run as ServiceAccounts here, so the log stays small.
const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- {level: Metadata, userGroups: ["system:serviceaccounts"]}
`

// Request is one API request, as the API server's audit log has it.
type Request struct {
	At time.Time
	// Verb is get, list, watch, create, update, patch or delete.
	Verb                                   string
	Resource, Subresource, Namespace, Name string
	Code                                   int
}

// Writes reports whether the request asked for a change.
func (r Request) Writes() bool { return r.Verb != "get" && r.Verb != "list" && r.Verb != "watch" }

func (r Request) String() string {
	return fmt.Sprintf("%s %s %s/%s: %d", r.Verb, r.Resource, r.Namespace, r.Name, r.Code)
}

type auditEvent struct {
	Stage, Verb              string
	User                     struct{ Username string }
	ObjectRef                struct{ Resource, Subresource, Namespace, Name string }
	ResponseStatus           struct{ Code int }
	RequestReceivedTimestamp time.Time
}

type auditLog struct {
	mu     sync.Mutex
	offset int64
	byUser map[string][]Request
}

// Requests returns all that a ServiceAccount has asked of the API server so far, in the order of the answers.
func (p *Plane) Requests(namespace, serviceAccount string) ([]Request, error) {
	p.audit.mu.Lock()
	defer p.audit.mu.Unlock()
	if err := p.audit.catchUp(p.path(auditFile)); err != nil {
		return nil, fmt.Errorf("read the audit log: %w", err)
	}
	return slices.Clone(p.audit.byUser["system:serviceaccount:"+namespace+":"+serviceAccount]), nil
}

func (a *auditLog) catchUp(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Seek(a.offset, io.SeekStart); err != nil {
		return err
	}
	if a.byUser == nil {
		a.byUser = map[string][]Request{}
	}
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil // A line without its end is still being written.
		} else if err != nil {
			return err
		}
		var event auditEvent
		if err := json.Unmarshal(line, &event); err != nil {
			return err
		}
		a.offset += int64(len(line))
		if event.Verb == "watch" && event.Stage != "ResponseStarted" {
			continue // A watch is logged again when it ends.
		}
		object := event.ObjectRef
		a.byUser[event.User.Username] = append(a.byUser[event.User.Username], Request{
			At: event.RequestReceivedTimestamp, Verb: event.Verb, Code: event.ResponseStatus.Code,
			Resource: object.Resource, Subresource: object.Subresource, Namespace: object.Namespace, Name: object.Name,
		})
	}
}

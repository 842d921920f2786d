package kube

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-kit/log"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/trino-rollout/trino-rollout/pkg/kube/api"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// answering is a client whose server gives one answer to everything, and notes the last request.
func answering(t *testing.T, code int, reason metav1.StatusReason) (client *Client, server *httptest.Server, last *string) {
	last = new(string)
	server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		*last = r.Method + " " + r.URL.Path + " " + string(body)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(code)
		_ = json.NewEncoder(w).Encode(metav1.Status{
			TypeMeta: metav1.TypeMeta{Kind: "Status", APIVersion: "v1"}, Code: int32(code), Reason: reason, Message: string(reason),
			Status: map[bool]string{true: metav1.StatusSuccess, false: metav1.StatusFailure}[code == http.StatusOK],
		})
	}))
	t.Cleanup(server.Close)
	config := &rest.Config{Host: server.URL, ContentConfig: rest.ContentConfig{ContentType: "application/json"}}
	clients, err := api.New(config)
	if err != nil {
		t.Fatal(err)
	}
	return &Client{API: clients, Namespace: "own", host: server.URL}, server, last
}

func TestADeleteNamesTheVersionThatWasDecidedOn(t *testing.T) {
	for code, reason := range map[int]metav1.StatusReason{200: "", 404: metav1.StatusReasonNotFound, 409: metav1.StatusReasonConflict} {
		client, _, last := answering(t, code, reason)
		deleted, err := NewWriter(client, nil).DeletePod(t.Context(), model.Key{Namespace: "ns", Name: "a-0"}, "u1")
		if err != nil || deleted != (code == 200) || !strings.Contains(*last, `"preconditions":{"uid":"u1"}`) || strings.Contains(*last, "gracePeriod") {
			t.Errorf("%d gave %t, %v for %s", code, deleted, err, *last)
		}
		deleted, err = NewWriter(client, nil).DeleteLedger(t.Context(), "g", "7")
		if err != nil || deleted != (code == 200) || !strings.Contains(*last, `"preconditions":{"resourceVersion":"7"}`) {
			t.Errorf("%d gave %t, %v for %s", code, deleted, err, *last)
		}
	}
}

func TestEveryWayToLoseARaceForTheLedgerIsAConflict(t *testing.T) {
	for _, tc := range []struct {
		version, method string
		code            int
		reason          metav1.StatusReason
		conflict        bool
	}{
		{"", "POST", 409, metav1.StatusReasonAlreadyExists, true},
		{"7", "PUT", 409, metav1.StatusReasonConflict, true},
		{"7", "PUT", 404, metav1.StatusReasonNotFound, true},
		{"", "POST", 404, metav1.StatusReasonNotFound, false},
		{"7", "PUT", 403, metav1.StatusReasonForbidden, false},
	} {
		client, _, last := answering(t, tc.code, tc.reason)
		err := NewWriter(client, nil).WriteLedger(t.Context(), "g", model.Record{ResourceVersion: tc.version})
		if err == nil || errors.Is(err, model.ErrConflict) != tc.conflict || !strings.HasPrefix(*last, tc.method) {
			t.Errorf("%+v gave %v for %s", tc, err, *last)
		}
	}
}

func TestALastingFailureIsLoggedOnceInPlainWords(t *testing.T) {
	var logged strings.Builder
	troubles := NewTroubles(log.NewLogfmtLogger(&logged))
	client, server, _ := answering(t, 403, metav1.StatusReasonForbidden)
	try := func(task string) (err error) {
		for range 2 {
			_, err = client.FindSets(t.Context(), "ns", "")
			troubles.Note(task, err)
		}
		return err
	}
	_, _ = try("one"), try("other")
	server.Close()
	if err := try("one"); !errors.Is(err, model.ErrUnreachable) {
		t.Errorf("a closed port gave %v", err)
	}
	troubles.Note("one", nil)
	lines := strings.Split(strings.TrimSpace(logged.String()), "\n")
	for i, want := range []string{"no permission to list statefulsets in namespace ns", "cannot reach the API server at " + server.URL, "msg=recovered"} {
		if len(lines) != 3 || !strings.Contains(lines[i], want) {
			t.Fatalf("line %d of 3 lacks %q:\n%s", i+1, want, &logged)
		}
	}
}

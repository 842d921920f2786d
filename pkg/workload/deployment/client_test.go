package deployment

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/trino-rollout/trino-rollout/pkg/kube/api"
)

func TestAListAndAWatchSeeNewerFields(t *testing.T) {
	object := func(fields string) string { return `{"spec": {"template": {"spec": {` + fields + `}}}}` }
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Accept") != runtime.ContentTypeJSON:
			w.WriteHeader(http.StatusNotAcceptable)
		case r.URL.Query().Get("watch") == "":
			fmt.Fprintf(w, `{"items": [%s, %s]}`, object(`"hostname": "a"`), object(`"hostname": "a", "newer": [1]`))
		default:
			fmt.Fprintf(w, `{"type": "MODIFIED", "object": %s} {"type": "MODIFIED", "object": %s}`, object(`"newer":[1],"hostname":"a"`), object(`"hostname": "a", "newer": ["1"]`))
			fmt.Fprint(w, `{"type": "ERROR", "object": {"status": "Failure", "reason": "Expired", "code": 410}}`)
		}
	}))
	defer server.Close()
	client, err := api.New(&rest.Config{Host: server.URL, ContentConfig: rest.ContentConfig{ContentType: runtime.ContentTypeProtobuf}})
	if err != nil {
		t.Fatal(err)
	}
	resource := API{Client: client}.Deployments("ns")

	list, err := resource.List(t.Context(), metav1.ListOptions{})
	if err != nil || list.Items[0].Newer != "" || list.Items[1].Newer == "" {
		t.Fatalf("got %v, %v", list, err)
	}
	watcher, err := resource.Watch(t.Context(), metav1.ListOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer watcher.Stop()
	for i, same := range []bool{true, false} {
		if got := (<-watcher.ResultChan()).Object.(*RawDeployment); (got.Newer == list.Items[1].Newer) != same {
			t.Errorf("event %d has the digest %q, and the list %q", i, got.Newer, list.Items[1].Newer)
		}
	}
	if err := apierrors.FromObject((<-watcher.ResultChan()).Object); !apierrors.IsResourceExpired(err) {
		t.Errorf("the watch ends with %v", err)
	}
}

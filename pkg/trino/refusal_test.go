package trino

import (
	"path/filepath"
	"strings"
	"testing"

	standin "github.com/trino-rollout/trino-rollout/development/standin/coordinator"
)

func TestFollowingTheAdviceLogsInBehindAProxyThatEndsTLS(t *testing.T) {
	server, c := scripted(t, standin.Script{Workers: oneWorker, Password: "secret", NeedsHTTPS: true})
	advises := func(want ...string) {
		t.Helper()
		_, err := c.queries(t.Context())
		for _, part := range want {
			if err == nil || !strings.Contains(err.Error(), part) {
				t.Fatalf("got %v, want %q", err, part)
			}
		}
	}
	advises("only over HTTPS", "`passwordFile`", "X-Forwarded-Proto: https", "`trino: null`")
	c.Config.PasswordFile = write(t, filepath.Join(t.TempDir(), "password"), []byte("secret"))
	advises("X-Forwarded-Proto: https")
	c.Config.Headers = map[string]string{"X-Forwarded-Proto": "https"}
	advises("http-server.process-forwarded=true")
	server.Set(func(s *standin.Script) { s.ProcessForwarded = true })
	for call, err := range everyCall(t.Context(), c) {
		if err != nil {
			t.Errorf("%s: %v", call, err)
		}
	}
}

package daemon

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"k8s.io/klog/v2"
)

func TestTheLogEscapesWhatWouldSteerATerminal(t *testing.T) {
	const steering = "\u009b\x1b\x7f\u0085\u202e\u2028\r"
	t.Cleanup(klog.ClearLogger)
	for _, format := range []string{"logfmt", "json"} {
		var out bytes.Buffer
		logger := (&Flags{logLevel: "debug", logFormat: format}).logger(&out)
		logClientGo(logger)
		_ = logger.Log("bare", "é\u009b2J", "err", errors.New(steering+"\n"), "broken", "\x9b")
		klog.Warning("from a webhook: " + steering)
		text := out.String()
		if strings.ContainsAny(text, steering) || !utf8.ValidString(text) || strings.Count(text, "\n") != 2 || !strings.Contains(text, `é\u009b2J`) {
			t.Errorf("%s: the log is %q", format, text)
		}
		var line struct{ Err string }
		if format == "json" && (json.NewDecoder(&out).Decode(&line) != nil || line.Err != steering+"\n") {
			t.Errorf("the JSON reads as %q", line.Err)
		}
	}
}

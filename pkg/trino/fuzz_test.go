package trino

import (
	"encoding/json"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"
)

const (
	listedQuery = `{"queryId":"20300107_120000_00001_abcde","state":"FINISHED","query":"SELECT '\u00e9\"\\'","session":{"user":"ann"},"queryStats":{"endTime":"2030-01-07T12:00:01Z"}}`
	resultPage  = `{"id":"q","nextUri":"http://c/next","columns":[{"name":"a"}],"data":[["1"],["2"]],"stats":{"state":"RUNNING"},"warnings":[{"a":[]}]}`
)

// FuzzCutter holds the cutter to encoding/json: sound JSON stays sound and keeps its shape, however it arrives.
func FuzzCutter(f *testing.F) {
	f.Add(listedQuery, uint8(9))
	f.Add(resultPage, uint8(0))
	f.Fuzz(func(t *testing.T, text string, limit uint8) {
		cut := func(body io.Reader) string {
			data, _ := io.ReadAll(&cutter{body: body, maxString: int(limit), room: len(text) + 1})
			return string(data)
		}
		got := cut(strings.NewReader(text))
		if slowly := cut(iotest.OneByteReader(strings.NewReader(text))); slowly != got {
			t.Fatalf("at once it gives %q, and byte by byte %q", got, slowly)
		}
		if !json.Valid([]byte(text)) {
			return
		}
		before, after := json.NewDecoder(strings.NewReader(text)), json.NewDecoder(strings.NewReader(got))
		before.UseNumber()
		after.UseNumber()
		for whole, err := before.Token(); err == nil; whole, err = before.Token() {
			kept, err := after.Token()
			_, wasText := whole.(string)
			short, isText := kept.(string)
			shortened := wasText && isText && wasCut(short)
			if err != nil || kept != whole && !shortened {
				t.Fatalf("%q became %q, %v", whole, kept, err)
			}
		}
	})
}

func FuzzQueryList(f *testing.F) {
	f.Add("[" + listedQuery + "," + strings.Replace(listedQuery, "FINISHED", "RUNNING", 1) + "]")
	f.Fuzz(func(t *testing.T, text string) {
		var seen reading
		in := newStream(strings.NewReader(text), maxNameBytes)
		err := in.each('[', false, func() error {
			q, err := readQuery(in)
			seen.add(q, false)
			seen.own = append(seen.own, span{q.ID, q.Created, q.Ended})
			return err
		})
		var entries []struct{ State string }
		if err != nil || json.NewDecoder(strings.NewReader(text)).Decode(&entries) != nil {
			return
		}
		unfinished := 0
		for _, entry := range entries {
			if !(Query{State: entry.State}).done() {
				unfinished++
			}
		}
		if seen.load.Unfinished != unfinished || seen.listed != int64(len(entries)) || seen.skipped() < 0 {
			t.Fatalf("counted %d unfinished of %d, want %d of %d", seen.load.Unfinished, seen.listed, unfinished, len(entries))
		}
	})
}

func FuzzResultPage(f *testing.F) {
	f.Add(resultPage, true)
	f.Add(`{"id":"q","error":{"errorName":"NO","message":"line 1:2: no"},"data":null}`, false)
	f.Fuzz(func(t *testing.T, text string, keep bool) {
		s := &statement{keep: keep}
		p, err := s.readPage(newStream(strings.NewReader(text), maxNameBytes))
		if err != nil {
			return
		}
		for _, row := range s.rows {
			if !keep || len(row) != len(s.columns) {
				t.Fatalf("kept the row %q of the columns %q", row, s.columns)
			}
		}
		if p.id == "" || p.failure != nil && p.failure.Error() == "" {
			t.Fatalf("accepted %+v", p)
		}
	})
}

func FuzzSamples(f *testing.F) {
	f.Add("# TYPE queries counter\nqueries 3.0\nworkers_total 2\nother 1\n")
	f.Add("queries{a=\"b\"} 1\nqueries{a=\"c\"} 2\nworkers NaN\n")
	f.Fuzz(func(t *testing.T, text string) {
		found, _ := readSamples(strings.NewReader(text), []string{"queries", "workers"})
		for name, value := range found {
			if value < 0 || !strings.Contains(text, name) {
				t.Fatalf("found %s at %d", name, value)
			}
		}
	})
}

func FuzzUptime(f *testing.F) {
	for _, seed := range []string{"3.38s", "12.00m", "1.50d", "d", "-1s", "2000000d"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if uptime, ok := parseDuration(text); ok && (uptime < 0 || lastDigit(text) < 0 || lastDigit(text) > 24*time.Hour) {
			t.Fatalf("%q is %s, give or take %s", text, uptime, lastDigit(text))
		}
	})
}

package config

import (
	"cmp"
	"fmt"
	"time"
)

// Freezes lists when no cluster starts a release.
type Freezes []Freeze

// Freeze lasts from From until just before Until.
type Freeze struct {
	From, Until time.Time
	Reason      string
}

// At returns the freeze in force at a time, with the end of the last that follows it without a gap.
func (fs Freezes) At(now time.Time) (_ Freeze, frozen bool) {
	for _, f := range fs {
		if !now.Before(f.From) && now.Before(f.Until) {
			if next, goesOn := fs.At(f.Until); goesOn {
				f.Until = next.Until
			}
			return f, true
		}
	}
	return Freeze{}, false
}

// maxFreezes bounds what each plan looks through.
const maxFreezes = 100

func freezes(into *Freezes) reader {
	return func(v value) error {
		if err := list(into, freeze)(v); err != nil || len(*into) <= maxFreezes {
			return err
		}
		return v.errorf("has more than %d entries; remove those that are over", maxFreezes)
	}
}

// freezeText is an entry as it is written. Its zone may come after its times.
type freezeText struct {
	from, until, reason string
	zone                *time.Location
}

func freezeFields(f *freezeText) fields {
	return fields{
		"from": scalar(&f.from, parseText), "until": scalar(&f.until, parseText), "reason": scalar(&f.reason, parseText), "timeZone": scalar(&f.zone, parseZone),
	}
}

func freeze(f *Freeze) reader {
	return func(v value) error {
		text := freezeText{zone: time.UTC}
		if err := freezeFields(&text).read(v); err != nil {
			return err
		}
		if text.from == "" || text.until == "" {
			return v.errorf("needs from and until, such as {from: 2030-11-25, until: 2030-11-30}")
		}
		from, _, badFrom := parseMoment(text.from, text.zone)
		_, until, badUntil := parseMoment(text.until, text.zone)
		switch err := cmp.Or(badFrom, badUntil); {
		case err != nil:
			return v.errorf("%v", err)
		case !from.Before(until):
			return v.errorf("ends before it begins; check from and until")
		}
		*f = Freeze{From: from, Until: until, Reason: fmt.Sprintf("%.200s", text.reason)}
		return nil
	}
}

// parseMoment returns where a time begins and ends. A date is the whole day.
func parseMoment(text string, zone *time.Location) (begins, ends time.Time, _ error) {
	if day, err := time.ParseInLocation(time.DateOnly, text, zone); err == nil {
		return day, day.AddDate(0, 0, 1), nil
	}
	for _, layout := range []string{"2006-01-02 15:04", "2006-01-02T15:04", time.DateTime, "2006-01-02T15:04:05", time.RFC3339} {
		if at, err := time.ParseInLocation(layout, text, zone); err == nil {
			return at, at, nil
		}
	}
	return begins, ends, fmt.Errorf("%.64q is neither a date such as 2030-11-25 nor a time such as 2030-11-25 18:00", text)
}

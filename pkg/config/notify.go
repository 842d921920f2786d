package config

import (
	"errors"
	"slices"
	"strings"
)

const maxReceivers = 10

// Receiver is somebody who is told about rollouts.
type Receiver struct {
	// Slack means the body of a Slack webhook, in place of the daemon's own JSON.
	Slack bool
	// URLFile holds the URL, which is a secret. It also identifies the receiver.
	URLFile string
	// Events is nil for all of them.
	Events []Event
}

// Event is something that a Receiver can be told.
type Event string

// The events.
const (
	EventStarted        Event = "started"
	EventFinished       Event = "finished"
	EventStalled        Event = "stalled"
	EventApproval       Event = "approval"
	EventBadRelease     Event = "bad-release"
	EventUndone         Event = "undone"
	EventConfigRejected Event = "config-rejected"
)

// Wants reports whether the receiver is told of an event.
func (r Receiver) Wants(event Event) bool { return r.Events == nil || slices.Contains(r.Events, event) }

func receiverFields(r *Receiver) fields {
	events := map[string]Event{}
	for _, event := range []Event{EventStarted, EventFinished, EventStalled, EventApproval, EventBadRelease, EventUndone, EventConfigRejected} {
		events[string(event)] = event
	}
	return fields{
		"format":  choice(&r.Slack, map[string]bool{"json": false, "slack": true}),
		"urlFile": scalar(&r.URLFile, parseURLFile),
		"events": func(v value) error {
			err := list(&r.Events, func(event *Event) reader { return choice(event, events) })(v)
			if err == nil && len(r.Events) == 0 {
				return v.errorf("is empty, so nothing would be sent; remove the key to get every event")
			}
			return err
		},
	}
}

func receivers(into *[]Receiver) reader {
	return func(v value) error {
		files := map[string]bool{}
		return list(into, func(r *Receiver) reader {
			return func(v value) error {
				switch err := receiverFields(r).read(v); {
				case err != nil:
					return err
				case r.URLFile == "":
					return v.errorf("needs a urlFile: the path of a file that holds the URL")
				case files[r.URLFile]:
					return v.errorf("has the urlFile of an earlier entry; list all of its events in one")
				case len(files) == maxReceivers:
					return v.errorf("is past the limit of %d receivers", maxReceivers)
				}
				files[r.URLFile] = true
				return nil
			}
		})(v)
	}
}

func parseURLFile(text string) (string, error) {
	if strings.Contains(text, "://") {
		return "", errors.New("is a URL, which is a secret; put it into a file, and give that file's path")
	}
	return parseText(text)
}

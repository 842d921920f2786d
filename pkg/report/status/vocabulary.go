package status

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// withheld stands for what only the subcommands show.
const withheld = "[withheld]"

// aboutKubernetes lists the codes whose sentences are made without any answer of Trino's, and so are shown whole.
var aboutKubernetes = []model.Code{
	model.CodeMaxUnavailable, model.CodeOtherSetDown, model.CodeMinAvailable, model.CodeBudget, model.CodeOrderedReady, model.CodeRestarting,
	model.CodePodDown, model.CodeStalled, model.CodeHalted, model.CodeStalledImage, model.CodeStalledChange, model.CodeHeld, model.CodeFrozen,
	model.CodeAfter, model.CodeAfterCycle, model.CodeAfterUnknown, model.CodeAfterImage, model.CodeAfterInvalid, model.CodeWorkersFirst,
	model.CodeStage, model.CodeSync, model.CodeStageUnused, model.CodeUnreadable, model.CodeDeleteRefused, model.CodeAdoptionFailed, model.CodeConfigRejected,
	model.CodeBadAnnotation, model.CodeRequestInTemplate, model.CodeSharedBudget, model.CodeSeveralBudgets,
	model.CodeConfigMapsUnknown, model.CodeConfigMapMissing, model.CodeNotKept, model.CodeConfigMixed,
	model.CodeResizing, model.CodeResizeRefused, model.CodeLocalVolume, model.CodeStaleClaim, model.CodeStorageUnknown,
}

// vocabulary maps the arguments that a public sentence may have to what it says for them: the names that the status shows anyway.
type vocabulary map[string]string

func vocabularyOf(s Status) vocabulary {
	v := vocabulary{}
	add := func(names ...string) {
		for _, name := range names {
			v[name] = name
		}
	}
	add("", model.LabelGroup, model.LabelCluster, model.LabelRole, model.AnnotationBackend, string(model.Coordinator), string(model.Worker))
	for _, site := range s.Daemon.Sites {
		add(site.Name)
		add(site.Groups...)
	}
	for _, g := range s.Groups {
		add(g.Name)
		for _, c := range g.Clusters {
			for _, why := range []string{c.Verdict.Why, c.Verdict.Notes[c.Verdict.Check]} {
				if _, taken := v[why]; !taken && c.Verdict.Check != "" {
					v[why] = c.Verdict.public().Why
				}
			}
			add(c.Name, c.Namespace, c.Key().String(), string(c.Step), c.Verdict.Release, c.Verdict.Refused)
			for _, set := range c.Sets {
				add(set.Name, set.Pause.Reason)
				for i := range set.Pods {
					add(set.PodName(i))
				}
			}
		}
	}
	return v
}

func (v vocabulary) reason(r Reason) Reason {
	out := Reason{Reason: model.Reason{Code: r.Code, Cluster: r.Cluster, Pod: r.Pod}, Since: r.Since, Next: r.Next}
	switch {
	//guard:page-withholds-sentences=true
	case r.Text == "" || slices.Contains(aboutKubernetes, r.Code):
		out.Text, out.Detail = r.Text, r.Detail
	case r.Form == "":
		// An older release stored it, and nothing tells its own words from Trino's.
		out.Text = string(r.Code)
	default:
		out.Text, out.Detail = v.fill(r.Form, r.Text), v.fill(r.DetailForm, r.Detail)
	}
	return out
}

var verb = regexp.MustCompile(`%[-+#\[\]\d.]*[a-zA-Z]`)

// fill makes a sentence anew from its format. Of the text it takes only the arguments that word lets through,
// so one that is cut short or misread can lose words, and never leaks any.
func (v vocabulary) fill(format, text string) string {
	own := verb.Split(format, -1)
	var out strings.Builder
	out.WriteString(own[0])
	rest, found := strings.CutPrefix(text, own[0])
	for i, next := range own[1:] {
		var argument string
		if found && i == len(own)-2 {
			argument, found = strings.CutSuffix(rest, next)
		} else if found {
			argument, rest, found = strings.Cut(rest, next)
		}
		if found {
			out.WriteString(v.word(argument) + next)
		} else {
			out.WriteString(withheld + next)
		}
	}
	return out.String()
}

// word lets through a name of the vocabulary, a number, a length of time or a time.
func (v vocabulary) word(argument string) string {
	if known, ok := v[argument]; ok {
		return known
	}
	if name, err := strconv.Unquote(argument); err == nil && v[name] == name {
		return argument
	}
	_, notNumber := strconv.Atoi(argument)
	_, notLength := time.ParseDuration(argument)
	_, notTime := time.Parse(time.RFC3339, argument)
	//guard:page-withholds-arguments=true
	if notNumber == nil || notLength == nil || notTime == nil {
		return argument
	}
	return withheld
}

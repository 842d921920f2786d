// Package copies tells which copies of templates and ConfigMaps a set lacks, and which it no longer needs. It is pure.
package copies

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// The writes of this package. The kind of the target says what is copied.
const (
	ActionCopy  = "copy"
	ActionAdopt = "adopt-copy"
	ActionDrop  = "drop-copy"
)

// The kinds of object that hold a copy.
const (
	KindConfigMap = "ConfigMap"
	KindTemplate  = "ControllerRevision"
)

const endingLength = len("-0123456789ab")

func stem(original string) string {
	return strings.TrimRight(original[:min(len(original), 240)], ".-")
}

func named(original string, parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, " ")))
	return fmt.Sprintf("%s-%x", stem(original), sum[:6])
}

// TemplateName names a set's copy of one of its templates.
func TemplateName(set *model.SetObject, revision string) string {
	return named(set.Name, set.Kind(), set.Name, revision)
}

// ConfigMapName names a set's copy of a ConfigMap. Each set has its own, so that they go when it does.
func ConfigMapName(set *model.SetObject, original, digest string) string {
	if set.Kind() == model.KindStatefulSet {
		// A resize gives it another UID.
		return named(original, set.Name, original, digest)
	}
	return named(original, set.UID, original, digest)
}

// IsOf reports a name that ConfigMapName may have given to a copy of this original.
func IsOf(name, original string) bool {
	return len(name) > endingLength && name[:len(name)-endingLength] == stem(original) && name[len(name)-endingLength] == '-'
}

// Originals returns, by name, the digests of the ConfigMaps among some content that need a copy.
func Originals(set *model.Set, content model.Digests) model.Digests {
	digests := set.Configs.Contents(content)
	maps.DeleteFunc(digests, func(name, digest string) bool { return digest == "" || slices.Contains(set.IgnoredConfigMaps, name) })
	return digests
}

// Find returns a set's copy of a ConfigMap, or nil.
func Find(set *model.Set, original, digest string) *model.ConfigMap {
	for _, c := range set.Configs.Copies {
		if c.Digest == digest && c.Name == ConfigMapName(set.SetObject, original, digest) {
			return c
		}
	}
	return nil
}

// Lost names a ConfigMap that has changed since it had this content, and of which there is no copy.
func Lost(set *model.Set, content model.Digests) string {
	originals, now := Originals(set, content), set.Configs.Contents(set.Configs.Now)
	for _, name := range slices.Sorted(maps.Keys(originals)) {
		if originals[name] != now[name] && Find(set, name, originals[name]) == nil {
			return name
		}
	}
	return ""
}

// contentOf returns the ConfigMaps that a version's pods are to get copies of.
func contentOf(set *model.Set, v model.Version) model.Digests {
	if template, known := set.TemplateOf(v.Revision); set.Configs == nil || !set.Configs.Keep || known && len(template.ConfigMaps) == 0 {
		return nil
	}
	return Originals(set, set.Configs.Content(v.Config))
}

func object(set *model.Set, kind, name string) model.Object {
	if kind == KindTemplate {
		return model.Object{APIVersion: "apps/v1", Kind: kind, Key: model.Key{Namespace: set.Namespace, Name: name}}
	}
	return model.Object{APIVersion: "v1", Kind: kind, Key: model.Key{Namespace: set.Namespace, Name: name}}
}

// Make lists the writes that give a set the copies for these versions, as far as there is something to copy.
func Make(set *model.Set, versions []model.Version) (writes []model.SetWrite) {
	write := func(what string, source, target model.Object, revision string) {
		if !slices.ContainsFunc(writes, func(w model.SetWrite) bool { return w.Target == target }) {
			writes = append(writes, model.SetWrite{Set: set, Action: ActionCopy, Text: "copy " + what + " to " + target.Key.Name, Source: source, Target: target, Revision: revision})
		}
	}
	for _, v := range versions {
		saved := set.Saved.Find(v.Revision)
		// A cache may not show the owner's newest ControllerRevision before Kubernetes has pruned it again.
		if saved == nil && v.Revision == set.Revision {
			saved = &model.SavedTemplate{In: object(set, KindTemplate, v.Revision)}
		}
		if saved != nil && saved.Copy == nil {
			write("the template of revision "+v.Revision, saved.In, object(set, KindTemplate, TemplateName(set.SetObject, v.Revision)), v.Revision)
		}
		content := contentOf(set, v)
		if len(content) == 0 || !set.Configs.Unknown.None() {
			continue
		}
		now := set.Configs.Contents(set.Configs.Now)
		for _, name := range slices.Sorted(maps.Keys(content)) {
			if digest := content[name]; digest == now[name] && !slices.Contains(set.Configs.Absent, name) && Find(set, name, digest) == nil {
				write("ConfigMap "+name, object(set, KindConfigMap, name), object(set, KindConfigMap, ConfigMapName(set.SetObject, name, digest)), digest)
			}
		}
	}
	return writes
}

// Tidy lists the writes that remove the copies which neither these versions nor a pod needs, and that give the others
// back to a set which has been made again.
func Tidy(set *model.Set, versions []model.Version) (writes []model.SetWrite) {
	tidy := func(c *model.Copy, needed bool) {
		write := model.SetWrite{Set: set, Target: c.Object, ResourceVersion: c.ResourceVersion}
		switch {
		// One that an earlier set of this name still owns is about to be collected.
		case !needed || c.Of.UID != "" && c.Of.UID != set.UID:
			write.Action, write.Text = ActionDrop, "remove the unused copy "+c.Key.Name
		case c.Of.UID == "":
			write.Action, write.Text = ActionAdopt, "take back the copy "+c.Key.Name
		default:
			return
		}
		writes = append(writes, write)
	}
	pods := set.Pods()
	for _, saved := range set.Saved.Templates {
		if saved.Copy != nil {
			runs := len(versions) > 0 && slices.ContainsFunc(pods, func(pod *model.Pod) bool { return pod.Revision == saved.Revision })
			tidy(saved.Copy, runs || slices.ContainsFunc(versions, func(v model.Version) bool { return v.Revision == saved.Revision }))
		}
	}
	// Without a record, nothing says yet which content a version names.
	if c := set.Configs; c == nil || !c.Keep || !c.Unknown.None() || c.Now == nil && len(versions) > 0 {
		return writes
	}
	pods = append(pods, set.Leaving...)
	var contents []model.Digests
	for _, v := range versions {
		contents = append(contents, contentOf(set, v))
	}
	for _, c := range set.Configs.Copies {
		needed := slices.ContainsFunc(contents, func(content model.Digests) bool {
			for name, digest := range content {
				if digest == c.Digest && IsOf(c.Name, name) {
					return true
				}
			}
			return false
		})
		//guard:copy-in-use
		if slices.ContainsFunc(pods, func(pod *model.Pod) bool { return slices.Contains(pod.ConfigMaps, c.Name) }) {
			needed = true
		}
		tidy(c.Copy, needed)
	}
	return writes
}

package picture

import (
	"context"
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/copies"
)

// Pinning has new pods get their set's pin, as the webhook for pods does.
func (f *Fleet) Pinning() {
	for name := range f.sets {
		f.Pins(name, true)
	}
}

// Pins is Pinning for one set, or its reverse.
func (f *Fleet) Pins(set string, on bool) { f.pinned[set] = on }

// Earlier returns the templates that a set had before, by revision, for the test to change.
func (f *Fleet) Earlier(set string) map[string]model.Template { return f.earlier[set] }

// Copies lists the revisions of a set's templates that have a copy, and then the contents of its ConfigMaps that have one.
func (f *Fleet) Copies(set string) (all []string) {
	for _, saved := range f.templates[set] {
		all = append(all, saved.Revision)
	}
	for _, c := range f.copies[set] {
		all = append(all, c.Digest)
	}
	return all
}

// pin returns the revision of a set's next pod, and the content of its copies.
func (f *Fleet) pin(object *model.SetObject) (string, model.Digests) {
	if !f.pinned[object.Name] {
		return object.Revision, nil
	}
	set := f.Snapshot().Set(object.Key)
	version := set.Givable(set.Pin)
	if set.Configs == nil || !set.Configs.Keep {
		return version.Revision, nil
	}
	return version.Revision, set.Configs.Content(version.Config)
}

// SavedOf implements observe.Cache. Kubernetes prunes no earlier template here, and only a fleet with ConfigMaps makes copies.
func (f *Fleet) SavedOf(set *model.SetObject) model.Saved {
	saved := model.Saved{Templates: slices.Clone(f.templates[set.Name]), Pins: f.pinned[set.Name], Copies: f.pinned[set.Name] && f.ConfigMaps != nil, Refused: f.CopiesRefused}
	for revision, template := range f.earlier[set.Name] {
		saved.Templates = append(saved.Templates, &model.SavedTemplate{Revision: revision, Template: &template})
	}
	if saved.Copies {
		saved.Templates = append(saved.Templates, &model.SavedTemplate{Revision: set.Revision, Template: &set.Template})
	}
	return saved
}

// WriteSet implements ledger.Writer. It writes only copies.
func (f *Fleet) WriteSet(_ context.Context, write model.SetWrite) (bool, error) {
	set, key := write.Set.Name, write.Target.Key
	made := &model.Copy{Object: write.Target, Of: write.Set.Object(), Created: f.Now}
	switch {
	case write.Action == copies.ActionDrop:
		f.copies[set] = slices.DeleteFunc(slices.Clone(f.copies[set]), func(c *model.ConfigMap) bool { return c.Key == key })
		f.templates[set] = slices.DeleteFunc(f.templates[set], func(t *model.SavedTemplate) bool { return t.In.Key == key })
	case write.Action != copies.ActionCopy:
		return false, nil
	case write.Target.Kind == copies.KindConfigMap:
		f.copies[set] = append(slices.Clip(f.copies[set]), &model.ConfigMap{Key: key, Digest: write.Revision, Copy: made})
	default:
		template, _ := write.Set.TemplateOf(write.Revision)
		f.templates[set] = append(f.templates[set], &model.SavedTemplate{Revision: write.Revision, Template: &template, In: write.Target, Copy: made})
	}
	return true, nil
}

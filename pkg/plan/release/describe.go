package release

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// This file says what a release changes, for every place that shows one. It gives no value but an image.

// maxDetails bounds the images, and the ConfigMaps, that a release names.
const maxDetails = 4

// detail adds what people are told of one set's changes.
func (c Course) detail(wanted *model.Release, set *model.Set) {
	good := c.Good.Sets[set.Name]
	if old, _ := earlier(set, good.Revision); good.Revision != set.Revision {
		wanted.Images = addSome(wanted.Images, moves(old.Images, set.Template.Images))
	}
	if configs := set.Configs; configs != nil && good.Config != set.Config && configs.Content(good.Config) != nil {
		wanted.ConfigMaps = addSome(wanted.ConfigMaps, configs.Content(good.Config).Differ(configs.Now))
	}
}

func addSome[T comparable](list, more []T) []T {
	for _, item := range more {
		if len(list) < maxDetails && !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// Between returns the release that leads from one template to another.
func Between(old, next model.Template) model.Release {
	r := model.Release{Images: moves(old.Images, next.Images), Changes: Altered(old.Fields, next.Fields)}
	if len(r.Images)+len(r.Changes) == 0 && old.Hash != next.Hash {
		r.Changes = []string{templateChange}
	}
	return r
}

// Describe lists what a release changes, such as "trino:480 -> trino:481" and "env HEAP".
func Describe(r model.Release) (all []string) {
	for _, move := range r.Images {
		all = append(all, spellMove(move))
	}
	var files []string
	for _, change := range r.Changes {
		image, isImage := strings.CutPrefix(change, imageChange)
		file, isFile := strings.CutPrefix(Spell(change), fileChange)
		switch {
		case isImage && slices.ContainsFunc(r.Images, func(move model.ImageMove) bool { return move.To == image }):
		case isImage:
			all = append(all, Image(path.Base(image)))
		case isFile:
			files = append(files, file)
		case strings.HasPrefix(change, templateChange):
			all = append(all, "other fields of the pod template")
		case Name(change) != configChange:
			all = append(all, Spell(change))
		}
	}
	if Shared([]string{configChange}, r.Changes) != "" {
		all = append(all, SpellConfigMaps(r.ConfigMaps, files))
	}
	// Each set may have a value of its own for the same field.
	return slices.Compact(all)
}

// SpellConfigMaps names some that have changed, and their files that have.
func SpellConfigMaps(names, files []string) string {
	text := "a ConfigMap"
	if len(names) > 0 {
		text = "ConfigMap " + strings.Join(names, " and ")
	}
	if len(files) > 0 {
		text += " (" + strings.Join(slices.Compact(files), ", ") + ")"
	}
	return text
}

// spellMove leaves out registries, unless they are all that differs.
func spellMove(move model.ImageMove) string {
	if from, to := path.Base(cmp.Or(move.From, "none")), path.Base(move.To); from != to {
		return from + " -> " + to
	}
	return move.From + " -> " + move.To
}

// moves pairs each new image with the one that it replaces.
func moves(old, next []string) (all []model.ImageMove) {
	gone := Without(old, next)
	for place, to := range next {
		if slices.Contains(old, to) {
			continue
		}
		move := model.ImageMove{To: to}
		if i := slices.IndexFunc(gone, func(image string) bool { return repository(image) == repository(to) }); i >= 0 {
			move.From = gone[i]
		} else if place < len(old) && slices.Contains(gone, old[place]) {
			move.From = old[place]
		}
		all = addSome(all, []model.ImageMove{move})
	}
	return all
}

func repository(image string) string {
	name := path.Base(image)
	if i := strings.IndexAny(name, ":@"); i >= 0 {
		return name[:i]
	}
	return name
}

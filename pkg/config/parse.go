package config

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
)

// Load reads and checks a configuration file.
func Load(path string) (*Config, error) {
	return readFile(path).parse()
}

// Parse checks the contents of a configuration file. An error gives the line, the key and the fix.
func Parse(data []byte) (*Config, error) {
	root, err := document(data)
	if err != nil {
		return nil, err
	}
	config := Default()
	config.Hash = fmt.Sprintf("%.6x", sha256.Sum256(data))
	if root == nil {
		return config, nil
	}
	var groups []entry
	top := newValue(root, root.Line, "")
	if err := configFields(config, &groups).read(top); err != nil {
		return nil, err
	}
	if err := checkLockSite(config, top); err != nil {
		return nil, err
	}
	// Last, because the defaults may stand below the groups in the file.
	config.Groups = make(map[string]Group, len(groups))
	for _, e := range groups {
		if _, err := parseGroupName(e.key); err != nil {
			return nil, e.errorf("%v", err)
		}
		group := config.inherited(e.key)
		if err := groupFields(&group).read(e.value); err != nil {
			return nil, err
		}
		config.Groups[e.key] = group
	}
	if err := config.resolveClusters(); err != nil {
		return nil, err
	}
	return config, nil
}

// file is the outcome of one read.
type file struct {
	path string
	data []byte
	err  error
}

func readFile(path string) file {
	f, err := os.Open(path)
	if err != nil {
		return file{path: path, err: err}
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	return file{path: path, data: data, err: err}
}

func (f file) parse() (*Config, error) {
	if f.err != nil {
		return nil, f.err
	}
	config, err := Parse(f.data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.path, err)
	}
	return config, nil
}

func configFields(c *Config, groups *[]entry) fields {
	return fields{
		"settle":        scalar(&c.Settle, parseDuration),
		"syncSkew":      scalar(&c.SyncSkew, parseDuration),
		"repairAfter":   scalar(&c.RepairAfter, parsePositiveDuration),
		"clusterDomain": scalar(&c.ClusterDomain, parseDomain),
		"defaults":      groupFields(&c.Defaults).read,
		"groups": func(v value) (err error) {
			*groups, err = v.entries()
			return err
		},
		"adopt":       list(&c.Adopt, adoption),
		"requestKeys": list(&c.RequestKeys, func(key *RequestKey) reader { return scalar(key, parseRequestKey) }),
		"volumes":     volumeFields(&c.Volumes).read,
		"sites":       readSites(&c.Sites),
		"notify":      receivers(&c.Notify),
		"lockSite":    optionalText(&c.LockSite),
	}
}

func volumeFields(v *Volumes) fields {
	return fields{
		"releaseAfter":      scalar(&v.ReleaseAfter, parsePositiveDuration),
		"maintenanceTaints": list(&v.MaintenanceTaints, func(taint *string) reader { return scalar(taint, parseKey) }),
	}
}

func adoptionFields(a *Adoption) fields {
	return fields{
		"selector":    scalar(&a.Selector, parseSelector),
		"group":       scalar(&a.Group, parseGroupName),
		"annotations": annotations(&a.Annotations),
		"kinds": list(&a.Kinds, func(kind *string) reader {
			return choice(kind, map[string]string{"StatefulSet": "StatefulSet", "Deployment": "Deployment"})
		}),
	}
}

func adoption(a *Adoption) reader {
	return func(v value) error {
		switch err := adoptionFields(a).read(v); {
		case err != nil:
			return err
		case a.Selector == nil:
			return v.errorf("needs a selector, such as app.kubernetes.io/name=trino")
		case a.Group == "":
			return v.errorf("needs the group that its StatefulSets join, such as group: trino")
		}
		return nil
	}
}

func annotations(into *map[string]string) reader {
	return func(v value) error {
		entries, err := v.entries()
		if err != nil {
			return err
		}
		*into = make(map[string]string, len(entries))
		for _, e := range entries {
			if _, err := parseKey(e.key); err != nil {
				return e.errorf("is not an annotation's key; write it like rollout-max-unavailable")
			}
			if (*into)[e.key], err = e.text(); err != nil {
				return err
			}
		}
		return nil
	}
}

func parseSelector(text string) (labels.Selector, error) {
	selector, err := labels.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("is not a label selector such as app.kubernetes.io/name=trino: %.200q", err.Error())
	}
	if selector.Empty() {
		return nil, errors.New("is empty, and would adopt every StatefulSet; name a label, such as app.kubernetes.io/name=trino")
	}
	return selector, nil
}

func parseRequestKey(text string) (RequestKey, error) {
	key, val, _ := strings.Cut(text, "=")
	key, val = strings.TrimSpace(key), strings.TrimSpace(val)
	if val == "" {
		return RequestKey{}, fmt.Errorf("%.64q is not key=value; write it like example.com/restart=now", text)
	}
	_, err := parseKey(key)
	return RequestKey{Key: key, Value: val}, err
}

package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Site says how to reach another daemon.
type Site struct {
	// KubeconfigFile is empty for a daemon in this Kubernetes cluster.
	KubeconfigFile string
	// Namespace is that daemon's own; empty means that of the kubeconfig's context.
	Namespace string
}

func siteFields(s *Site) fields {
	return fields{
		"kubeconfigFile": scalar(&s.KubeconfigFile, parseText),
		"namespace":      scalar(&s.Namespace, parseNamespace),
	}
}

func readSites(into *map[string]Site) reader {
	return func(v value) error {
		entries, err := v.entries()
		if err != nil || len(entries) == 0 {
			return err
		}
		*into = make(map[string]Site, len(entries))
		for _, e := range entries {
			var site Site
			if _, err := parseGroupName(e.key); err != nil {
				return e.errorf("cannot name a site; use up to 63 letters, digits, '-', '_' or '.', with a letter or digit at each end")
			}
			if err := siteFields(&site).read(e.value); err != nil {
				return err
			}
			if site == (Site{}) {
				return e.errorf("needs a kubeconfigFile, or only a namespace for a daemon in this Kubernetes cluster")
			}
			(*into)[e.key] = site
		}
		return nil
	}
}

// checkLockSite runs last, because sites may stand below lockSite in the file.
func checkLockSite(c *Config, root value) error {
	if _, known := c.Sites[c.LockSite]; known || c.LockSite == "" {
		return nil
	}
	fix := "add it there, or remove lockSite to keep the lock here"
	if len(c.Sites) > 0 {
		fix = "name one of " + strings.Join(slices.Sorted(maps.Keys(c.Sites)), ", ")
	}
	entries, _ := root.entries() // They have been read once already.
	at := entries[slices.IndexFunc(entries, func(e entry) bool { return e.key == "lockSite" })]
	return at.errorf("%.64q is not listed under sites; %s", c.LockSite, fix)
}

func parseNamespace(text string) (string, error) {
	if text == "" {
		return "", errors.New("is empty; name the namespace that the site's daemon runs in")
	}
	if len(validation.IsDNS1123Label(text)) > 0 {
		return "", fmt.Errorf("%.64q is not a namespace; use up to 63 small letters, digits or '-'", text)
	}
	return text, nil
}

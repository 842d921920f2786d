package realtrino

import (
	_ "embed" // The values read better as the file that a user would write.
	"fmt"
)

// Values is YAML for Trino's chart. Where there are several, each is laid over those before it.
type Values string

//go:embed values.yaml
var smallNodes Values

const (
	// OwnWorker lets a coordinator run queries alone, which saves a JVM.
	OwnWorker Values = "coordinator: {config: {nodeScheduler: {includeCoordinator: true}}}"
	// AllowAll spares the gateway's monitors rules of their own.
	AllowAll Values = "coordinator: {additionalConfigFiles: {access-control.properties: access-control.name=allow-all}}"
	// InGroup is how a release joins the daemon's group without adoption.
	InGroup Values = "commonLabels: {rollout-group: trino}"
)

// Image has the pods run the release.
func (r Release) Image() Values { return Values(fmt.Sprintf("image: {tag: %q}", r)) }

// Rebuilt is Image with another tag.
func (r Release) Rebuilt() Values { return (r + rebuilt).Image() }

// Setting changes a property in the ConfigMaps of both roles.
func Setting(n int) Values {
	return Values(fmt.Sprintf("{coordinator: &set {additionalJVMConfig: [-Dquery.max-history=%d]}, worker: *set}", 100+n))
}

// Workers sets their number.
func Workers(n int) Values { return Values(fmt.Sprintf("server: {workers: %d}", n)) }

// Annotation annotates the pods of both roles.
func Annotation(key, value string) Values {
	return Values(fmt.Sprintf("{coordinator: {annotations: {%[1]q: %[2]q}}, worker: {annotations: {%[1]q: %[2]q}}}", key, value))
}

func files(role, name, text string) Values {
	return Values(fmt.Sprintf("%s: {additionalConfigFiles: {%q: %q}}", role, name, text))
}

func fileAccess(role, rules string) Values {
	return files(role, "access-control.properties", "access-control.name=file\nsecurity.refresh-period=3s\nsecurity.config-file="+siteDir+"/"+rules)
}

// values returns what a cluster is installed with.
func (s *Site) values(cluster Cluster) []Values {
	values := []Values{smallNodes, s.opts.From.Image(), Workers(cluster.Workers)}
	grace := 10
	if s.opts.StopAtOnce {
		grace = 1
	}
	if cluster.StatefulSets {
		values = append(values, "kind: StatefulSet")
	}
	if s.opts.Plain {
		hook := fmt.Sprintf("worker: {gracefulShutdown: {enabled: true, gracePeriodSeconds: %d}}", grace)
		return append(append(values, Values(hook)), s.opts.Values...)
	}

	rules := coordinatorRulesFile
	if s.opts.Impersonation {
		rules = shopRules
	}
	values = append(values, InGroup, fileAccess("coordinator", rules), fileAccess("worker", workerRulesFile),
		Values(fmt.Sprintf("secretMounts: [{name: site, secretName: %s, path: %s}]", siteSecret, siteDir)),
		Values(fmt.Sprintf("worker: {lifecycle: {preStop: {exec: {command: [sh, -c, %q]}}}}", preStopHook)),
		Values(fmt.Sprintf("server: {workerExtraConfig: shutdown.grace-period=%ds}", grace)))
	if s.opts.Secure {
		values = append(values,
			"server: {config: {authenticationType: PASSWORD, https: {enabled: true, keystore: {path: "+siteDir+"/server.pem}}}}",
			files("coordinator", "password-authenticator.properties", "password-authenticator.name=file\nfile.password-file="+siteDir+"/password.db"))
	}
	if s.opts.Shop {
		values = append(values, s.shopCatalog(shopDatabase))
	}
	return append(values, s.opts.Values...)
}

package manifests

import (
	"encoding/json"

	"sigs.k8s.io/yaml"
)

// Params holds the library's parameters. A zero value leaves the library's default, but Webhooks and Deployments are off unless set.
type Params struct {
	Namespace string
	// Namespaces lists the watched namespaces; a lone "*" means all.
	Namespaces []string
	// Config is the configuration file. One that is no YAML mapping is installed as an empty
	// one, so that a test of a bad file still gets its rights.
	Config string
	// Adopt grants adoption although Config does not ask for it yet.
	Adopt bool
	// Undo grants the undo of a StatefulSet although Config does not ask for it.
	Undo bool
	// Deployments grants what they need.
	Deployments bool
	// ConfigMaps overrides what Config asks for.
	ConfigMaps string
	// Peers is what other sites may do.
	Peers Peers
	// Image defaults to a placeholder, for kustomize to replace.
	Image          string
	Replicas       int
	DryRun         bool
	Secrets        []string
	ServiceMonitor bool
	NetworkPolicy  NetworkPolicy
	Volumes        Volumes

	Webhooks    bool
	Eviction    Webhook
	StatefulSet Webhook
	// AdoptionFailurePolicy is for StatefulSets that are in no group yet.
	AdoptionFailurePolicy string
	Certificate           Certificate
	ClientCASecret        string
}

// Peers ships the Role of other sites' daemons.
type Peers struct {
	Enabled bool     `json:"enabled"`
	Groups  []string `json:"groups,omitempty"`
}

// Webhook tunes one of the two webhook configurations.
type Webhook struct {
	Disabled      bool
	FailurePolicy string
}

// Certificate replaces the self-made certificate.
type Certificate struct {
	SecretName string `json:"secretName,omitempty"`
	// CABundle is PEM.
	CABundle  string    `json:"caBundle,omitempty"`
	IssuerRef IssuerRef `json:"issuerRef,omitzero"`
}

// IssuerRef names a cert-manager issuer.
type IssuerRef struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

// NetworkPolicy limits who reaches the webhook's port.
type NetworkPolicy struct {
	Enabled        bool     `json:"enabled"`
	APIServerCIDRs []string `json:"apiServerCIDRs,omitempty"`
}

// Volumes switches on the rights of each volume feature.
type Volumes struct {
	Resize       bool `json:"resize"`
	ReleaseLocal bool `json:"releaseLocal"`
	StaleClaims  bool `json:"staleClaims"`
}

// arguments is Params in the library's shape.
type arguments struct {
	Image          string                     `json:"image"`
	Namespace      string                     `json:"namespace,omitempty"`
	Namespaces     namespaces                 `json:"namespaces,omitempty"`
	Config         map[string]json.RawMessage `json:"config,omitempty"`
	Adopt          bool                       `json:"adopt,omitempty"`
	Undo           bool                       `json:"undo,omitempty"`
	Deployments    bool                       `json:"deployments"`
	ConfigMaps     string                     `json:"configMaps,omitempty"`
	Peers          Peers                      `json:"peers"`
	Replicas       int                        `json:"replicas,omitempty"`
	DryRun         bool                       `json:"dryRun"`
	Secrets        []string                   `json:"secrets,omitempty"`
	ServiceMonitor feature                    `json:"serviceMonitor"`
	NetworkPolicy  NetworkPolicy              `json:"networkPolicy"`
	Volumes        Volumes                    `json:"volumes"`
	Webhooks       webhookArguments           `json:"webhooks"`
}

type webhookArguments struct {
	Enabled        bool        `json:"enabled"`
	Eviction       feature     `json:"eviction"`
	StatefulSet    feature     `json:"statefulSet"`
	Certificate    Certificate `json:"certificate"`
	ClientCASecret string      `json:"clientCASecret,omitempty"`
}

type feature struct {
	Enabled               bool   `json:"enabled"`
	FailurePolicy         string `json:"failurePolicy,omitempty"`
	AdoptionFailurePolicy string `json:"adoptionFailurePolicy,omitempty"`
}

type namespaces []string

func (n namespaces) MarshalJSON() ([]byte, error) {
	if len(n) == 1 && n[0] == "*" {
		return json.Marshal("*")
	}
	return json.Marshal([]string(n))
}

func (p Params) arguments() arguments {
	args := arguments{
		Image:          p.Image,
		Namespace:      p.Namespace,
		Namespaces:     p.Namespaces,
		Adopt:          p.Adopt,
		Undo:           p.Undo,
		Deployments:    p.Deployments,
		ConfigMaps:     p.ConfigMaps,
		Peers:          p.Peers,
		Replicas:       p.Replicas,
		DryRun:         p.DryRun,
		Secrets:        p.Secrets,
		ServiceMonitor: feature{Enabled: p.ServiceMonitor},
		NetworkPolicy:  p.NetworkPolicy,
		Volumes:        p.Volumes,
		Webhooks: webhookArguments{
			Enabled:  p.Webhooks,
			Eviction: feature{Enabled: !p.Eviction.Disabled, FailurePolicy: p.Eviction.FailurePolicy},
			StatefulSet: feature{
				Enabled:               !p.StatefulSet.Disabled,
				FailurePolicy:         p.StatefulSet.FailurePolicy,
				AdoptionFailurePolicy: p.AdoptionFailurePolicy,
			},
			Certificate:    p.Certificate,
			ClientCASecret: p.ClientCASecret,
		},
	}
	if args.Image == "" {
		args.Image = "trino-rollout"
	}
	if yaml.Unmarshal([]byte(p.Config), &args.Config) != nil {
		args.Config = nil
	}
	return args
}

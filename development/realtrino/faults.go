package realtrino

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/trino-rollout/trino-rollout/development/fleet"
)

const faultAnnotation = "development.trino-rollout/fault"

// A Fault makes a release bad. Its nodes still start, and but for NoTPCH they pass the probe.
type Fault string

// The faults. Each has the name of the error that users get.
const (
	NoCatalog    Fault = "CATALOG_NOT_FOUND"
	DeadDatabase Fault = "JDBC_ERROR"
	NoFunction   Fault = "FUNCTION_NOT_FOUND"
	StricterRule Fault = "PERMISSION_DENIED"
	// LittleMemory is the one that validating a query does not show.
	LittleMemory Fault = "EXCEEDED_LOCAL_MEMORY_LIMIT"
)

// NoTPCH is for the workers alone. Current Trino then gives the same error as for NoCatalog.
const NoTPCH Fault = "no-tpch"

// Faults are those that pass the probe and fail one of ShopWorks. They need Options.Shop.
var Faults = []Fault{NoCatalog, DeadDatabase, NoFunction, StricterRule, LittleMemory}

// Release gives a set's template the fault, in place of any other.
func (f Fault) Release() fleet.Option { return fleet.PodAnnotation(faultAnnotation, string(f)) }

// Mended takes a template's fault away.
func Mended() fleet.Option { return Fault("").Release() }

// FaultOf returns a pod's fault, or "".
func FaultOf(pod *corev1.Pod) Fault { return Fault(pod.Annotations[faultAnnotation]) }

func (s *Site) spoil(setup *Setup, fault Fault, coordinator bool) {
	switch fault {
	case NoCatalog:
		delete(setup.Files, shopCatalog)
	case DeadDatabase:
		setup.Files[shopCatalog] = s.shopProperties("no_such_database")
	case NoFunction:
		setup.WithoutPlugins = append(slices.Clone(setup.WithoutPlugins), "pause")
	case StricterRule:
		if coordinator {
			setup.Files[accessControl] = fileAccess(s.dir, stricterRules)
		}
	case LittleMemory:
		setup.Config["query.max-memory-per-node"] = "2MB"
	case NoTPCH:
		delete(setup.Files, "catalog/tpch.properties")
	}
}

package realtrino

import (
	corev1 "k8s.io/api/core/v1"
)

const faultAnnotation = "development.trino-rollout/fault"

// A Fault makes a release bad. Its nodes still start, and pass the probe.
type Fault string

// The faults. Each has the name of the error that users get.
const (
	NoCatalog    Fault = "CATALOG_NOT_FOUND"
	DeadDatabase Fault = "JDBC_ERROR"
	NoFunction   Fault = "FUNCTION_NOT_FOUND"
	StricterRule Fault = "PERMISSION_DENIED"
	// LittleMemory is the one that validating a query does not show.
	LittleMemory Fault = "EXCEEDED_LOCAL_MEMORY_LIMIT"
	// Slow fails no query. Those that call pause take five times as long.
	Slow Fault = "SLOW"
)

// Faults each fail one of ShopWorks. They need Options.Shop.
var Faults = []Fault{NoCatalog, DeadDatabase, NoFunction, StricterRule, LittleMemory}

// WorkersWithoutTPCH fails the probe. Current Trino gives the same error as for NoCatalog.
const WorkersWithoutTPCH Values = "worker: {additionalJVMConfig: [-Dcatalog.disabled-catalogs=tpch], annotations: {" + faultAnnotation + ": no-tpch}}"

// NoStart has a property that Trino does not know, so that no node starts.
const NoStart Values = "server: {coordinatorExtraConfig: no.such-property=1, workerExtraConfig: no.such-property=1}"

// NoTPCH takes away the catalog that every kind of work reads.
const NoTPCH Values = "catalogs: {tpch: null, renamed: connector.name=tpch}"

// FaultOf returns a pod's fault, or "".
func FaultOf(pod *corev1.Pod) Fault { return Fault(pod.Annotations[faultAnnotation]) }

// Spoiled returns the values of a release with the fault. It restarts both roles.
func (s *Site) Spoiled(fault Fault) []Values {
	return []Values{Annotation(faultAnnotation, string(fault)), map[Fault]Values{
		NoCatalog:    "catalogs: {shop: null}",
		DeadDatabase: s.shopCatalog("no_such_database"),
		NoFunction:   "coordinator: {additionalJVMConfig: [-Dplugin.dir=" + withoutPause + "]}",
		StricterRule: fileAccess("coordinator", stricterRules),
		LittleMemory: "{coordinator: &small {config: {query: {maxMemoryPerNode: 2MB}}}, worker: *small}",
		Slow:         "{coordinator: &slow {additionalJVMConfig: [-Dpause.factor=5]}, worker: *slow}",
	}[fault]}
}

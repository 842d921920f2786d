package model

// Why a pod stays although Kubernetes would let it go.
const (
	CodeLabelsDisagree Code = "labels-disagree"
	CodeWrongBackend   Code = "wrong-backend"
	CodeLastActive     Code = "last-active"
	CodeWorkerDraining Code = "worker-draining"
)

package model

// AnnotationApproved holds the release of its cluster that somebody has let into a manual stage.
const AnnotationApproved = "trino-rollout/approved"

// Why a cluster waits for those that get a release before it.
const (
	CodeStage        Code = "stage"
	CodeApproval     Code = "approval"
	CodeAfterGroup   Code = "after-group"
	CodeAfterImage   Code = "after-image"
	CodeAfterInvalid Code = "after-invalid"
	// CodeStageUnused is only a warning.
	CodeStageUnused Code = "stage-unused"
)

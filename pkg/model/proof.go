package model

// Proof names the cluster that tries a release for one that has it waiting. Its JSON is a stored format.
type Proof struct {
	// Release is that of the waiting cluster. Each cluster's has a name of its own, so Tried is that of By.
	Release string `json:"release"`
	By      Key    `json:"by"`
	Tried   string `json:"tried"`
}

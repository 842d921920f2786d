package deployment

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

// Our types drop the pod fields of a newer Kubernetes, and so would miss a change to one. These objects are read as JSON instead.

// RawDeployment is the API object.
type RawDeployment struct {
	appsv1.Deployment
	// Newer is a digest of its pods' whole spec if that has a field which our types lack, and else empty.
	Newer string `json:"-"`
}

// UnmarshalJSON implements json.Unmarshaler.
func (d *RawDeployment) UnmarshalJSON(data []byte) (err error) {
	d.Newer, err = newerIn(data)
	return errors.Join(err, json.Unmarshal(data, &d.Deployment))
}

// RawReplicaSet is to a ReplicaSet what RawDeployment is to a Deployment.
type RawReplicaSet struct {
	appsv1.ReplicaSet
	Newer string `json:"-"`
}

// UnmarshalJSON implements json.Unmarshaler.
func (r *RawReplicaSet) UnmarshalJSON(data []byte) (err error) {
	r.Newer, err = newerIn(data)
	return errors.Join(err, json.Unmarshal(data, &r.ReplicaSet))
}

func newerIn(object []byte) (string, error) {
	var found struct {
		Spec struct {
			Template struct {
				Spec json.RawMessage `json:"spec"`
			} `json:"template"`
		} `json:"spec"`
	}
	if err := json.Unmarshal(object, &found); err != nil || found.Spec.Template.Spec == nil {
		return "", err
	}
	strict := json.NewDecoder(bytes.NewReader(found.Spec.Template.Spec))
	strict.DisallowUnknownFields()
	//guard:newer-fields-count=true
	if strict.Decode(&corev1.PodSpec{}) == nil {
		return "", nil
	}
	// Writing it anew sorts it, so neither spacing nor the order of keys counts.
	var spec any
	loose := json.NewDecoder(bytes.NewReader(found.Spec.Template.Spec))
	loose.UseNumber()
	if err := loose.Decode(&spec); err != nil {
		return "", err
	}
	sorted, err := json.Marshal(spec)
	return digest(string(sorted)), err
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:6])
}

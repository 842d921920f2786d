// Package manifests renders the jsonnet library and applies the result.
package manifests

import (
	"encoding/json"
	"fmt"
)

// Objects holds Kubernetes objects by the names that the library gives them, such as "deployment".
type Objects map[string]json.RawMessage

// Decode fills into with the named object.
func (o Objects) Decode(name string, into any) error {
	object, ok := o[name]
	if !ok {
		return fmt.Errorf("the library rendered no %s", name)
	}
	return json.Unmarshal(object, into)
}

// Render evaluates the library.
func Render(params Params) (Objects, error) {
	args, err := json.Marshal(params.arguments())
	if err != nil {
		return nil, err
	}
	return evaluate(fmt.Sprintf("(import 'trino-rollout/main.libsonnet')(%s)", args))
}

// evaluate runs jsonnet that imports the library as "trino-rollout/..." and gives named objects.
func evaluate(source string) (Objects, error) {
	rendered, err := Jsonnet("", source)
	if err != nil {
		return nil, fmt.Errorf("render the manifests: %w", err)
	}
	var objects Objects
	if err := json.Unmarshal([]byte(rendered), &objects); err != nil {
		return nil, fmt.Errorf("read the rendered manifests: %w", err)
	}
	return objects, nil
}

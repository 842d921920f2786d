// Package manifest reads rendered manifests, and makes of a pod template what the API server would.
package manifest

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// These limit what is read.
const (
	MaxSize    = 128 << 20
	maxNesting = 4
)

// Workload is what a StatefulSet and a Deployment have in common.
type Workload struct {
	metav1.TypeMeta
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Template       corev1.PodTemplateSpec           `json:"template"`
		UpdateStrategy appsv1.StatefulSetUpdateStrategy `json:"updateStrategy"`
	} `json:"spec"`
}

// Objects is the content of a file.
type Objects struct {
	Workloads  []*Workload
	ConfigMaps []*corev1.ConfigMap
	// Others has those of every other kind.
	Others []model.Object
}

// head is what every object and every list has.
type head struct {
	metav1.TypeMeta
	Metadata struct {
		Name      string `json:"name"`
		Namespace string `json:"namespace"`
	} `json:"metadata"`
	Items []json.RawMessage `json:"items"`
}

// Read takes YAML or JSON, with any number of documents and lists.
func Read(in io.Reader) (Objects, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), MaxSize+1))
	if err != nil {
		return Objects{}, err
	} else if len(text) > MaxSize {
		return Objects{}, fmt.Errorf("it is larger than %d MiB; plan a part of it at a time", MaxSize>>20)
	}
	var parts []*Objects
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	// To YAML a lone CR ends a line too, but not to the reader that parts the documents.
	lines := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))
	for documents := yaml.NewYAMLReader(bufio.NewReader(strings.NewReader(lines))); ; {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		part := &Objects{}
		parts = append(parts, part)
		number := len(parts)
		group.Go(func() error {
			if err := errors.Join(err, part.addYAML(document)); err != nil {
				return fmt.Errorf("document %d: %w", number, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return Objects{}, err
	}
	var all Objects
	for _, part := range parts {
		all.Workloads, all.ConfigMaps, all.Others = append(all.Workloads, part.Workloads...), append(all.ConfigMaps, part.ConfigMaps...), append(all.Others, part.Others...)
	}
	if len(all.Workloads)+len(all.ConfigMaps)+len(all.Others) == 0 {
		return all, errors.New("it has no object; see that what renders it has not failed")
	}
	return all, nil
}

func (o *Objects) addYAML(document []byte) error {
	data, err := yaml.ToJSON(document)
	if err != nil || string(data) == "null" {
		return err
	}
	return o.add(data, "", 0)
}

// add gives an object the kind of its list, where it names none.
func (o *Objects) add(data []byte, kind string, depth int) (err error) {
	object := head{TypeMeta: metav1.TypeMeta{Kind: kind}}
	if err := json.Unmarshal(data, &object); err != nil || object.Kind == "" {
		return errors.New("it is no Kubernetes object with a kind and a name; render charts and kustomizations first")
	}
	builtIn := object.APIVersion == "" || object.APIVersion == "v1" || object.APIVersion == "apps/v1"
	switch itemKind, isList := strings.CutSuffix(object.Kind, "List"); {
	case isList && depth == maxNesting:
		return fmt.Errorf("its lists are nested more than %d deep", maxNesting)
	case isList:
		for i := 0; i < len(object.Items) && err == nil; i++ {
			err = o.add(object.Items[i], itemKind, depth+1)
		}
		return err
	case builtIn && (object.Kind == model.KindDeployment || object.Kind == model.KindStatefulSet):
		workload := &Workload{TypeMeta: object.TypeMeta}
		o.Workloads, err = append(o.Workloads, workload), json.Unmarshal(data, workload)
		if err == nil && len(workload.Spec.Template.Spec.Containers) == 0 {
			err = errors.New("it has no container; a patch must be rendered first")
		}
	case builtIn && object.Kind == "ConfigMap":
		configMap := &corev1.ConfigMap{}
		o.ConfigMaps, err = append(o.ConfigMaps, configMap), json.Unmarshal(data, configMap)
	default:
		o.Others = append(o.Others, model.Object{APIVersion: object.APIVersion, Kind: object.Kind, Key: model.Key{Namespace: object.Metadata.Namespace, Name: object.Metadata.Name}})
	}
	if err != nil {
		return fmt.Errorf("%s %s: %w", object.Kind, object.Metadata.Name, err)
	}
	return nil
}

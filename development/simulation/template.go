package simulation

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// flaw is what is wrong with a template or a ConfigMap.
type flaw string

const (
	// These three keep a pod from starting. The first is a variable's value, the second the image, the third a variable's removal.
	crashing flaw = "crashes"
	noImage  flaw = "noimage"
	noHeap   flaw = "noheap"

	failsProbe     flaw = "failsprobe"
	failsRehearsal flaw = "failsrehearsal"
	failsCanary    flaw = "failscanary"
)

func (f flaw) stopsPods() bool { return f == crashing || f == noImage || f == noHeap }

// template is a pod template. Workers are counted only by a coordinator of their own image.
type template struct {
	image, config int
	// slim lacks a variable that nothing needs. newer is a field that only a newer Kubernetes knows.
	slim  bool
	newer int
	flaw  flaw
	// cure is a harmless value in the variable that a flaw would have.
	cure int
}

func (t template) String() string {
	return "v" + strconv.Itoa(t.image) + "." + strconv.Itoa(t.config) + when(t.slim, "-slim") +
		when(t.newer > 0, "-newer"+strconv.Itoa(t.newer)) + when(t.cure > 0, "-cure"+strconv.Itoa(t.cure)) + when(t.flaw != "", "-"+string(t.flaw))
}

func (t template) mended() template {
	t.flaw = ""
	return t
}

// content is what a ConfigMap holds.
type content struct {
	edit int
	flaw flaw
}

func (c content) String() string {
	return "c" + strconv.Itoa(c.edit) + when(c.flaw != "", "-"+string(c.flaw))
}

// version is what a pod runs.
type version struct {
	template
	content content
}

func (v version) String() string {
	return v.template.String() + when(v.content != content{}, " with "+v.content.String())
}

func (v version) has(f flaw) bool { return v.flaw == f || v.content.flaw == f }
func (v version) flawed() bool    { return v.flaw != "" || v.content.flaw != "" }
func (v version) starts() bool    { return !v.flaw.stopsPods() && !v.content.flaw.stopsPods() }

// shape is all that a manifest depends on.
type shape struct {
	template
	cluster                       string
	coordinator                   bool
	hookless, mounts, mountsRules bool
	checksum                      bool
}

// manifest is a template as the API has it, and as the daemon converts it. Runs share it, so it is never changed.
type manifest struct {
	corev1.PodTemplateSpec
	converted model.Template
	// revision is the data of its ControllerRevision.
	revision []byte
}

var manifests sync.Map

// checksumName is the one variable that shows every change, with another value in each cluster.
const checksumName = "CHECKSUM"

func (w *world) manifestOf(s *set, t template) *manifest {
	key := shape{t, s.cluster.name, s.coordinator, w.Fleet.Hookless, w.Rules.ConfigMaps, w.Rules.ConfigMaps && w.Rules.Auto, w.Fleet.Repository}
	if known, ok := manifests.Load(key); ok {
		return known.(*manifest)
	}
	made := &manifest{}
	made.Labels, made.Spec = s.labels(), key.spec()
	made.converted = kube.Template(&made.PodTemplateSpec)
	made.revision = slices.Concat([]byte(`{"spec":{"template":`), encode(made.PodTemplateSpec), []byte("}}"))
	manifests.Store(key, made)
	return made
}

func (s shape) spec() (spec corev1.PodSpec) {
	trino := corev1.Container{Name: "trino", Image: "trino:" + strconv.Itoa(s.image) + when(s.flaw == noImage, "-typo")}
	for _, variable := range []corev1.EnvVar{
		{Name: "CONFIG", Value: strconv.Itoa(s.config)}, {Name: "HEAP", Value: when(s.flaw != noHeap, "8G")},
		{Name: "DEBUG", Value: when(!s.slim, "1")}, {Name: "FLAW", Value: when(s.cure > 0, strconv.Itoa(s.cure)) + when(s.flaw != noImage && s.flaw != noHeap, string(s.flaw))},
	} {
		if variable.Value != "" {
			trino.Env = append(trino.Env, variable)
		}
	}
	if s.checksum {
		trino.Env = []corev1.EnvVar{{Name: checksumName, Value: fmt.Sprintf("%d,%s,%s", s.config, s.flaw, s.cluster)}}
	}
	if !s.hookless {
		trino.Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{"drain"}}}}
	}
	for _, name := range []string{when(s.mounts, s.cluster), when(s.mountsRules, rulesName)} {
		if name != "" {
			source := &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}}
			spec.Volumes = append(spec.Volumes, corev1.Volume{Name: strconv.Itoa(len(spec.Volumes)), VolumeSource: corev1.VolumeSource{ConfigMap: source}})
		}
	}
	spec.Containers, spec.SchedulerName = []corev1.Container{trino}, when(s.newer > 0, strconv.Itoa(s.newer))
	return spec
}

// templateIn reads a template back from a spec, whoever has written that.
func templateIn(spec *corev1.PodSpec) template {
	trino := spec.Containers[0]
	variable := func(name string) string {
		if i := slices.IndexFunc(trino.Env, func(v corev1.EnvVar) bool { return v.Name == name }); i >= 0 {
			return trino.Env[i].Value
		}
		return ""
	}
	tag, typo := strings.CutSuffix(strings.TrimPrefix(trino.Image, "trino:"), "-typo")
	if sum := strings.Split(variable(checksumName), ","); len(sum) > 1 {
		return template{image: number(tag), config: number(sum[0]), flaw: flaw(sum[1])}
	}
	t := template{image: number(tag), config: number(variable("CONFIG")), slim: variable("DEBUG") == "", newer: number(spec.SchedulerName)}
	wrong := strings.TrimLeft(variable("FLAW"), "0123456789")
	t.cure = number(strings.TrimSuffix(variable("FLAW"), wrong))
	t.flaw = flaw(wrong + when(typo, string(noImage)) + when(variable("HEAP") == "", string(noHeap)))
	return t
}

// number is zero for an empty text.
func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

// The world's typed objects keep the newer field under a name that client-go knows. Only JSON has its real one.
var knownField, newerField = []byte(`"schedulerName"`), []byte(`"fromANewerKubernetes"`)

func encode(object any) []byte {
	data, err := json.Marshal(object)
	check(err)
	return bytes.ReplaceAll(data, knownField, newerField)
}

func decode(data []byte, into any) {
	check(json.Unmarshal(bytes.ReplaceAll(data, newerField, knownField), into))
}

// check ends a run whose model has gone wrong.
func check(err error) {
	if err != nil {
		panic(fmt.Errorf("the model fails: %w", err))
	}
}

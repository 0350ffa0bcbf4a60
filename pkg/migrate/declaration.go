package migrate

import (
	"encoding/json"
	"errors"
	"maps"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
)

// id is <resource>_<namespace>_<name>, which is also the object's key in the saved copy.
type id string

func (i id) parts() (resource, namespace, name string) {
	resource, rest, _ := strings.Cut(string(i), "_")
	namespace, name, _ = strings.Cut(rest, "_")
	return resource, namespace, name
}

// String gives the name in kubectl's form.
func (i id) String() string {
	resource, _, name := i.parts()
	return resource + "/" + name
}

// declaration is what an object's writers have said: its labels, annotations and spec, as JSON with sorted keys.
// The pause is left out, since the import sets it. The empty declaration stands for no object.
type declaration string

type declarations map[id]declaration

type intentFields struct {
	Metadata struct {
		Labels      map[string]string `json:"labels,omitempty"`
		Annotations map[string]string `json:"annotations,omitempty"`
	} `json:"metadata"`
	Spec any `json:"spec"`
}

func declarationOf(object v1alpha1.Object) (declaration, error) {
	if object == nil {
		return "", nil
	}
	data, err := json.Marshal(object)
	if err != nil {
		return "", err
	}
	return parseIntent(data)
}

func parseIntent(data []byte) (declaration, error) {
	var fields intentFields
	if err := json.Unmarshal(data, &fields); err != nil {
		return "", err
	}
	delete(fields.Metadata.Annotations, v1alpha1.AnnotationPaused)
	data, err := json.Marshal(fields)
	return declaration(data), err
}

func declarationsOf(objects map[id]v1alpha1.Object) (_ declarations, err error) {
	all := declarations{}
	for key, object := range objects {
		if all[key], err = declarationOf(object); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// merge joins a write that came just before a switch with any that came after it. Both started from base.
// Where they touch the same field, the later one wins.
func merge(base, earlier, later declaration) (declaration, error) {
	switch {
	case later == base:
		return earlier, nil
	case earlier == base || base == "" || earlier == "" || later == "":
		return later, nil
	}
	patch, err := jsonpatch.CreateMergePatch([]byte(base), []byte(later))
	if err != nil {
		return "", err
	}
	return earlier.patched(patch)
}

func (i declaration) patched(patch []byte) (declaration, error) {
	data, err := jsonpatch.MergePatch([]byte(i), patch)
	if err != nil {
		return "", err
	}
	return parseIntent(data)
}

// with returns a copy of an object that has another declaration, and is paused if the original is.
func (k *kind) with(object v1alpha1.Object, wanted declaration) (v1alpha1.Object, error) {
	source := k.New()
	if err := json.Unmarshal([]byte(wanted), source); err != nil {
		return nil, err
	}
	result := clone(object)
	k.CopySpec(result, source)
	result.SetLabels(source.GetLabels())
	result.SetAnnotations(source.GetAnnotations())
	if v1alpha1.IsPaused(object) {
		pause(result)
	}
	return result, nil
}

func pause(object metav1.Object) {
	annotations := map[string]string{}
	maps.Copy(annotations, object.GetAnnotations())
	annotations[v1alpha1.AnnotationPaused] = "true"
	object.SetAnnotations(annotations)
}

// lagsBehindLastApply finds an edit by hand, or a field that the old schema dropped and the server will accept.
// An apply replaces a list whole, as a merge patch does.
func (k *kind) lagsBehindLastApply(object v1alpha1.Object) bool {
	var manifest struct {
		Spec json.RawMessage `json:"spec,omitempty"`
	}
	if json.Unmarshal([]byte(object.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), &manifest) != nil {
		return false
	}
	patch, err1 := json.Marshal(manifest)
	now, err2 := declarationOf(object)
	wanted, err3 := now.patched(patch)
	applied, err4 := k.with(object, wanted)
	return errors.Join(err1, err2, err3, err4) == nil && !sameDeclaration(applied, object)
}

func sameDeclaration(a, b v1alpha1.Object) bool {
	first, err1 := declarationOf(a)
	second, err2 := declarationOf(b)
	return err1 == nil && err2 == nil && first == second
}

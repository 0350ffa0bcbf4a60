package migrate

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/yaml"

	"github.com/cloud-ingress/apiserver/pkg/apiserver"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
)

// RecordName is the ConfigMap that holds the saved copy: a key for each old object, displaced object and CRD, and one for the rest.
const RecordName = apiserver.Name + "-migration"

const stateKey = "state.json"

// record is what cannot be read from the cluster once a step has changed it. It never says which step is next.
type record struct {
	// Replicas and Metrics are the old operator's.
	Replicas int32          `json:"replicas,omitempty"`
	Metrics  *metricsTarget `json:"metrics,omitempty"`
	// Seen is the old objects as last imported, and SetAside says why some were not.
	Seen     declarations  `json:"seen,omitempty"`
	SetAside map[id]string `json:"setAside,omitempty"`
	// Registration is the APIService to create, from just before it is deleted until it exists again.
	Registration *apiregistrationv1.APIService `json:"registration,omitempty"`
	// Returned is what a rollback has copied into the CRDs. It is nil once the server's storage has no more to give.
	Returned declarations `json:"returned,omitzero"`

	// files are the saved manifests. None is ever dropped.
	files  map[string]string
	stored *corev1.ConfigMap
}

func (j *Job) loadRecord(ctx context.Context) error {
	stored, err := cluster.Find[corev1.ConfigMap](ctx, j.client, j.Namespace, RecordName)
	j.record = &record{files: map[string]string{}, stored: stored}
	if err != nil || stored == nil {
		return err
	}
	maps.Copy(j.record.files, stored.Data)
	if err := json.Unmarshal([]byte(stored.Data[stateKey]), j.record); err != nil {
		return fmt.Errorf("the key %s of the ConfigMap %s/%s is damaged; restore it from a backup: %w", stateKey, j.Namespace, RecordName, err)
	}
	return nil
}

// save writes the record if it has changed. It fails if another run has written it meanwhile.
func (j *Job) save(ctx context.Context, what string) error {
	state, err := json.Marshal(j.record)
	if err != nil {
		return err
	}
	j.record.files[stateKey] = string(state)
	return j.saveFiles(ctx, what)
}

// saveFiles leaves the state as it was last saved, so it can be called in the middle of a step.
func (j *Job) saveFiles(ctx context.Context, what string) error {
	r := j.record
	if r.stored != nil && maps.Equal(r.stored.Data, r.files) {
		return nil
	}
	return j.act(fmt.Sprintf("save %s in the ConfigMap %s", what, RecordName), func() error {
		if r.stored == nil {
			r.stored = &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: j.Namespace, Name: RecordName}, Data: maps.Clone(r.files)}
			return j.client.Create(ctx, r.stored)
		}
		r.stored.Data = maps.Clone(r.files)
		return j.client.Update(ctx, r.stored)
	})
}

func (r *record) keep(key string, manifest any) error {
	text, err := yaml.Marshal(manifest)
	r.files[key] = string(text)
	return err
}

// keepCRD leaves out the owners: the garbage collector would delete a restored CRD whose owner has gone.
func (r *record) keepCRD(crd *apiextensionsv1.CustomResourceDefinition) error {
	return r.keep(crd.Name, &apiextensionsv1.CustomResourceDefinition{
		TypeMeta:   metav1.TypeMeta{APIVersion: apiextensionsv1.SchemeGroupVersion.String(), Kind: "CustomResourceDefinition"},
		ObjectMeta: metav1.ObjectMeta{Name: crd.Name, UID: crd.UID, Labels: crd.Labels, Annotations: crd.Annotations},
		Spec:       withoutTemporaryVersion(crd.Spec),
	})
}

// crd returns nil if none is saved.
func (r *record) crd(k *kind) (*apiextensionsv1.CustomResourceDefinition, error) {
	text, saved := r.files[k.crdName()]
	if !saved {
		return nil, nil
	}
	crd := &apiextensionsv1.CustomResourceDefinition{}
	if err := yaml.Unmarshal([]byte(text), crd); err != nil {
		return nil, fmt.Errorf("read the saved CRD %s: %w", k.crdName(), err)
	}
	return crd, nil
}

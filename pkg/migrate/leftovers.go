package migrate

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/endpoint/admin"
	"github.com/cloud-ingress/apiserver/pkg/machines"
)

// reportLeftovers names what the server will not put right by itself.
func (j *Job) reportLeftovers(ctx context.Context) error {
	objects, err := j.imported(ctx)
	if err != nil {
		return err
	}
	for _, key := range sortedIDs(objects) {
		if v1alpha1.IsPaused(objects[key]) {
			j.report.Paused = append(j.report.Paused, key.String())
			j.notice("%s is paused. Make its spec say what you want, then resume it: kubectl -n %s annotate %s %s-",
				key, j.Namespace, key, v1alpha1.AnnotationPaused)
		}
	}
	for _, key := range sortedIDs(j.record.SetAside) {
		if objects[key] == nil {
			j.report.SetAside = append(j.report.SetAside, key.String())
			j.notice("%s is not imported, so nothing manages its endpoints. "+
				"It is kept under the key %s of the ConfigMap %s", key, string(key), RecordName)
		}
	}
	return errors.Join(j.reportAdminServices(ctx, objects), j.reportMachineSet(ctx))
}

// imported returns the server's objects or, in a dry run before the switch, those that it would have.
func (j *Job) imported(ctx context.Context) (map[id]v1alpha1.Object, error) {
	switched, err := j.switched(ctx)
	if err != nil {
		return nil, err
	}
	if switched {
		objects, _, err := j.stored(ctx)
		return objects, err
	}
	old, err := j.readOld(ctx, j.kinds, servedVersion)
	objects, _ := j.decode(old)
	for key := range j.record.SetAside {
		delete(objects, key)
	}
	return objects, err
}

func (j *Job) reportAdminServices(ctx context.Context, objects map[id]v1alpha1.Object) error {
	var claimed []string
	for _, object := range objects {
		if scheme, ok := object.(*v1alpha1.APIScheme); ok {
			claimed = append(claimed, admin.Name(scheme))
		}
	}
	var services corev1.ServiceList
	err := j.client.List(ctx, &services, client.InNamespace(admin.Namespace))
	for _, service := range services.Items {
		if admin.HasOurLabel(&service) && !slices.Contains(claimed, service.Name) {
			j.notice("the admin endpoint %s.%s is live, though no enabled APIScheme claims it. It stays as it is: "+
				"enable an APIScheme with that name to manage it, and then disable that to remove it", service.Name, j.facts.Domain)
		}
	}
	return err
}

func (j *Job) reportMachineSet(ctx context.Context) error {
	sets, err := j.list(ctx, machines.SetKind, client.InNamespace(machines.Namespace))
	for _, set := range sets {
		if state, _, _ := unstructured.NestedString(set.Object, "spec", "state"); state == "Inactive" {
			j.notice("the ControlPlaneMachineSet is Inactive, as the old operator can leave it. The server will not activate it: " +
				"do that yourself, once its template matches the Machines")
		}
	}
	return err
}

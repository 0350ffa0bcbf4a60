package openshift

import (
	"slices"

	operatorv1 "github.com/openshift/api/operator/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/exposure"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/router"
)

// Where the operator puts a router's settings in its pods.
const (
	selectorVariable  = "ROUTE_LABELS"
	certificateVolume = "default-certificate"
	// ownCertificatePrefix starts the name of the Secret that the operator makes for a router without one.
	ownCertificatePrefix = "router-certs-"
)

// planSelectorFirst keeps a router from opening while a pod may serve Routes that are not meant to be public.
func (v *View) planSelectorFirst(plan *publish.Plan, goal router.Goal) {
	closed := scopeOf(v.controller) == v1alpha1.Internal || !v.balancer.MayBePublic()
	if goal.Scope != v1alpha1.External || !closed || goal.Selector == nil {
		return
	}
	if !v.pods.All(func(pod *corev1.PodSpec) bool { return hasSelector(pod, goal.Selector) }) {
		what := "the router " + v.name + " to roll out its route selector"
		plan.Add(v.pods.Await(what, v.refresh).WithID("await-selector"))
	}
}

// planPods waits until pods with the goal's selector and certificate serve, and no others.
func (v *View) planPods(plan *publish.Plan) {
	rolledOut, available := v.pods.All(v.hasSettings), v.pods.Available()
	if v.pods.Forbidden() {
		rolledOut = v.admitted() && v.condition("DeploymentRollingOut").Status != operatorv1.ConditionTrue
		available = v.controller.Status.AvailableReplicas > 0
	}
	switch {
	case !rolledOut:
		plan.Add(v.pods.Await("the router "+v.name+" to roll out its settings", v.refresh).WithID("await-rollout"))
	case !available:
		plan.Add(v.pods.Await("the router "+v.name+" to have an available pod", v.refresh).WithID("await-pod"))
	}
}

func (v *View) hasSettings(pod *corev1.PodSpec) bool {
	certificate := v.goal.Certificate
	if certificate == "" {
		certificate = ownCertificatePrefix + v.name
	}
	return hasSelector(pod, v.goal.Selector) && slices.ContainsFunc(pod.Volumes, func(volume corev1.Volume) bool {
		return volume.Name == certificateVolume && volume.Secret != nil && volume.Secret.SecretName == certificate
	})
}

func hasSelector(pod *corev1.PodSpec, wanted *metav1.LabelSelector) bool {
	var text string
	for _, container := range pod.Containers {
		for _, variable := range container.Env {
			if variable.Name == selectorVariable {
				text = variable.Value
			}
		}
	}
	// One selector has several spellings, so the texts cannot be compared.
	found, err := metav1.ParseToLabelSelector(text)
	return err == nil && exposure.SelectorWithin(found, wanted) && exposure.SelectorWithin(wanted, found)
}

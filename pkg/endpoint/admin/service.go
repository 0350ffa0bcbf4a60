package admin

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
)

// Namespace holds the admin Services, beside the API server's pods.
const Namespace = "openshift-kube-apiserver"

const (
	apiPort     = 6443
	ownerLabel  = "app"
	objectLabel = "apischeme_cr"

	// gateLabel is on no pod. While a Service selects it too, its balancer leads nowhere.
	gateLabel = v1alpha1.GroupName + "/awaiting-firewall"
)

var apiPods = labels.Set{"apiserver": "true", "app": "openshift-kube-apiserver"}

// shape sets our fields of a Service, as cloud-ingress-operator set them, and keeps all others.
func (v *view) shape(service *corev1.Service, ranges []string) {
	metav1.SetMetaDataLabel(&service.ObjectMeta, ownerLabel, ownerValue(service.Name))
	metav1.SetMetaDataLabel(&service.ObjectMeta, objectLabel, labelValue(v.Goal.Object))
	for _, annotation := range cloud.TraitsOf(v.facts.Platform).AdminAnnotations {
		metav1.SetMetaDataAnnotation(&service.ObjectMeta, annotation.Key, annotation.Value)
	}

	spec := &service.Spec
	spec.Type = corev1.ServiceTypeLoadBalancer
	gated := isGated(service)
	spec.Selector = maps.Clone(apiPods)
	if gated {
		gate(service)
	}
	spec.ExternalTrafficPolicy = corev1.ServiceExternalTrafficPolicyLocal
	spec.LoadBalancerSourceRanges = ranges

	var port corev1.ServicePort
	if i := slices.IndexFunc(spec.Ports, func(p corev1.ServicePort) bool { return p.Port == apiPort }); i >= 0 {
		port = spec.Ports[i]
	}
	port.Protocol, port.Port, port.TargetPort = corev1.ProtocolTCP, apiPort, intstr.FromInt32(apiPort)
	spec.Ports = []corev1.ServicePort{port}
}

// leadsToAPI reports whether a Service surely has a balancer for the API's pods and port, now or once its gate is lifted.
func leadsToAPI(service *corev1.Service) bool {
	selector := labels.Set(maps.Clone(service.Spec.Selector))
	delete(selector, gateLabel)
	forwards := slices.ContainsFunc(service.Spec.Ports, func(port corev1.ServicePort) bool {
		return port.Port == apiPort && port.TargetPort == intstr.FromInt32(apiPort)
	})
	selects := len(selector) > 0 && selector.AsSelector().Matches(apiPods)
	return service.Spec.Type == corev1.ServiceTypeLoadBalancer && forwards && selects
}

func gate(service *corev1.Service) { service.Spec.Selector[gateLabel] = "true" }

func isGated(service *corev1.Service) bool { return service.Spec.Selector[gateLabel] != "" }

// HasOurLabel reports whether this server or cloud-ingress-operator made a Service.
func HasOurLabel(service *corev1.Service) bool {
	return service.Labels[ownerLabel] == ownerValue(service.Name)
}

func ownerValue(name string) string { return labelValue("cloud-ingress-operator-" + name) }

func labelValue(text string) string {
	return strings.TrimRight(text[:min(len(text), validation.LabelValueMaxLength)], "-.")
}

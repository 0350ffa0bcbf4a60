package nginx

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/router"
)

// rangesAnnotation is an allow-list that applies while a Service's spec has none. We never set one of our own.
const rangesAnnotation = corev1.AnnotationLoadBalancerSourceRangesKey

// settings are what is asked of a load balancer.
type settings struct {
	annotations map[string]string
	ranges      []string
}

// source is the object through which a router's load balancer is asked for.
type source interface {
	// asked reports false if no balancer is.
	asked() (settings, bool)
	// ask is a step that asks for a balancer, or changes the one that there is.
	ask(says string, wanted settings) publish.Step
	// withdraw is a step that gives the balancer up with its annotations intact, so that the cloud controller finds it.
	withdraw(says string) publish.Step
	// withdrawn reports whether the balancer is gone, and another may be asked for.
	withdrawn() bool
}

// chartValues asks through the NginxIngress. It withdraws by making the Service a ClusterIP.
type chartValues struct{ *View }

// withdrawnAnnotation travels through the chart to the Service, and so shows that the operator has caught up.
const withdrawnAnnotation = v1alpha1.GroupName + "/withdrawn-at-generation"

func serviceValue(name string) []string { return []string{"spec", "controller", "service", name} }

func (c chartValues) asked() (settings, bool) {
	if c.object == nil {
		return settings{}, false
	}
	annotations, _, _ := unstructured.NestedStringMap(c.object.Object, serviceValue("annotations")...)
	ranges, _, _ := unstructured.NestedStringSlice(c.object.Object, serviceValue("loadBalancerSourceRanges")...)
	kind := corev1.ServiceType(text(c.object, serviceValue("type")...))
	return settings{annotations: annotations, ranges: ranges}, kind == "" || kind == corev1.ServiceTypeLoadBalancer
}

func (c chartValues) ask(says string, wanted settings) publish.Step {
	return c.patch("ask-balancer", says, func(object *unstructured.Unstructured) { setValues(object, wanted) })
}

func setValues(object *unstructured.Unstructured, wanted settings) {
	annotations := map[string]any{}
	for key, value := range wanted.annotations {
		annotations[key] = value
	}
	delete(annotations, withdrawnAnnotation)
	ranges := []any{}
	for _, cidr := range wanted.ranges {
		ranges = append(ranges, cidr)
	}
	set(object, string(corev1.ServiceTypeLoadBalancer), serviceValue("type")...)
	set(object, annotations, serviceValue("annotations")...)
	set(object, ranges, serviceValue("loadBalancerSourceRanges")...)
}

func (c chartValues) withdraw(says string) publish.Step {
	return c.patch("withdraw-balancer", says, func(object *unstructured.Unstructured) {
		set(object, string(corev1.ServiceTypeClusterIP), serviceValue("type")...)
		set(object, []any{}, serviceValue("loadBalancerSourceRanges")...) // Only a LoadBalancer may have any.
		unstructured.RemoveNestedField(object.Object, append(serviceValue("annotations"), rangesAnnotation)...)
		set(object, strconv.FormatInt(object.GetGeneration(), 10),
			append(serviceValue("annotations"), withdrawnAnnotation)...)
	}).AfterCommit()
}

func (c chartValues) withdrawn() bool {
	values, _ := c.asked()
	service := c.balancer.Service
	return service != nil && !c.balancer.Exists() &&
		service.Annotations[withdrawnAnnotation] == values.annotations[withdrawnAnnotation]
}

// ownService asks through a Service of ours, in front of the legacy operator's pods.
type ownService struct{ *View }

func (o ownService) asked() (settings, bool) {
	if !o.balancer.Live() {
		return settings{}, false
	}
	return settings{
		annotations: o.balancer.Service.Annotations, ranges: o.balancer.Service.Spec.LoadBalancerSourceRanges,
	}, true
}

func (o ownService) ask(says string, wanted settings) publish.Step {
	apply := func(service *corev1.Service) {
		service.Spec.Type = corev1.ServiceTypeLoadBalancer
		service.Annotations, service.Spec.LoadBalancerSourceRanges = wanted.annotations, slices.Clone(wanted.ranges)
	}
	if o.balancer.Service != nil {
		return router.Patch(o.client, says, o.balancer.Service, apply)
	}
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: router.Namespace, Name: o.serviceName()},
		Spec: corev1.ServiceSpec{
			Selector:              map[string]string{"app": o.name},
			ExternalTrafficPolicy: corev1.ServiceExternalTrafficPolicyLocal,
			Ports: []corev1.ServicePort{
				{Name: "http", Protocol: corev1.ProtocolTCP, Port: 80, TargetPort: intstr.FromInt32(80)},
				{Name: "https", Protocol: corev1.ProtocolTCP, Port: 443, TargetPort: intstr.FromInt32(443)},
			},
		},
	}
	if owner := o.object; owner != nil {
		service.OwnerReferences = []metav1.OwnerReference{{
			APIVersion: owner.GetAPIVersion(), Kind: owner.GetKind(), Name: owner.GetName(), UID: owner.GetUID(),
		}}
	}
	apply(service)
	return router.Create(o.client, says, service, func(created *corev1.Service) { o.balancer.Service = created })
}

func (o ownService) withdraw(says string) publish.Step {
	return router.Delete(o.client, says, o.balancer.Service, o.refresh).WithID("withdraw-balancer")
}

func (o ownService) withdrawn() bool {
	return o.balancer.Service == nil || (!o.balancer.Exists() && o.balancer.Service.DeletionTimestamp == nil)
}

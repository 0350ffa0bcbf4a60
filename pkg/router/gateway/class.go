package gateway

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

const openShiftController gatewayv1.GatewayController = "openshift.io/gateway-controller/v1"

var (
	istioControllers = []gatewayv1.GatewayController{"istio.io/gateway-controller", openShiftController}
	// infrastructureFeatures are the names under which a class can declare that it passes annotations on.
	infrastructureFeatures = []gatewayv1.FeatureName{"GatewayInfrastructure", "GatewayInfrastructurePropagation"}
)

// classes are the cluster's GatewayClasses. Not being able to read them must not keep a Gateway open.
type classes struct {
	all []gatewayv1.GatewayClass
	err error
}

func readClasses(ctx context.Context, c client.Reader) classes {
	var list gatewayv1.GatewayClassList
	if err := c.List(ctx, &list); err != nil {
		return classes{err: fmt.Errorf("list the GatewayClasses: %w", err)}
	}
	return classes{all: list.Items}
}

func (cs classes) find(name string) *gatewayv1.GatewayClass {
	if i := slices.IndexFunc(cs.all, func(class gatewayv1.GatewayClass) bool { return class.Name == name }); i >= 0 {
		return &cs.all[i]
	}
	return nil
}

// only is "" unless there is exactly one.
func (cs classes) only() string {
	if len(cs.all) != 1 {
		return ""
	}
	return cs.all[0].Name
}

// isIstio reports whether the class is Istio's, which can keep a Service from having a balancer.
func (cs classes) isIstio(name string) bool {
	class := cs.find(name)
	return class != nil && slices.Contains(istioControllers, class.Spec.ControllerName)
}

func (cs classes) String() string {
	var names []string
	for _, class := range cs.all {
		names = append(names, class.Name)
	}
	return strings.Join(names, ", ")
}

// restricted reports whether the goal keeps anyone out.
func (v *view) restricted() bool { return v.goal.Scope == v1alpha1.Internal || len(v.goal.Ranges) > 0 }

// classProblem says why no Gateway for the goal may be made, given the classes known to pass our
// settings on and to drop them.
func (v *view) classProblem(passes, drops string) error {
	name := v.goal.Class
	class := v.classes.find(name)
	switch {
	case v.classes.err != nil:
		return v.classes.err
	case len(v.classes.all) == 0:
		return publish.Refusef("the ingress %s needs a GatewayClass, and the cluster has none: install an implementation, "+
			"or on OpenShift 4.%d and later create a class with the controllerName %s", v.name, operatorDNSSince, openShiftController)
	case name == "":
		return publish.Refusef("the ingress %s needs a gatewayClassName, because the cluster has several classes: %s",
			v.name, v.classes)
	case class == nil:
		return publish.Refusef("the ingress %s asks for the GatewayClass %s, which does not exist: the cluster has %s",
			v.name, name, v.classes)
	}
	accepted := meta.FindStatusCondition(class.Status.Conditions, string(gatewayv1.GatewayClassConditionStatusAccepted))
	declares := slices.ContainsFunc(class.Status.SupportedFeatures, func(feature gatewayv1.SupportedFeature) bool {
		return slices.Contains(infrastructureFeatures, feature.Name)
	})
	switch istio := v.classes.isIstio(name); {
	case accepted != nil && accepted.Status == metav1.ConditionFalse:
		return publish.Refusef("the controller of the GatewayClass %s has not accepted it (%s: %s): fix it, or choose another",
			name, accepted.Reason, accepted.Message)
	case istio && len(validation.IsDNS1035Label(v.name+"-"+name)) > 0:
		return publish.Refusef("the ingress %s cannot name Istio's Service, %s-%s: "+
			"that must start with a letter, and have no dot and at most %d characters",
			v.name, v.name, name, validation.DNS1035LabelMaxLength)
	case v.restricted() && name == drops:
		return v.errDropped(name)
	case v.restricted() && !istio && !declares && name != passes:
		return publish.Refusef("the ingress %s cannot be internal or have an allow-list under the GatewayClass %s, "+
			"which might give it a load balancer that is open to all: choose a class of Istio's, "+
			"or one that lists %s in status.supportedFeatures", v.name, name, infrastructureFeatures[0])
	}
	return nil
}

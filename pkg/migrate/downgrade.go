package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	operatorv1 "github.com/openshift/api/operator/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/normalize"
	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/router"
	"github.com/cloud-ingress/apiserver/pkg/router/openshift"
)

// downgrade is an object in the words that the old operator understands. That one compares strings exactly,
// and takes a router's scope for external unless it reads "internal".
type downgrade struct {
	object v1alpha1.Object
	// losses do not widen exposure. Risks may.
	losses, risks []string
}

func downgraded(current v1alpha1.Object, facts cluster.Facts) downgrade {
	d := downgrade{object: clone(current)}
	switch object := d.object.(type) {
	case *v1alpha1.APIScheme:
		d.scheme(&object.Spec)
	case *v1alpha1.PublishingStrategy:
		d.strategy(object, facts)
	}
	if !sameDeclaration(current, d.object) {
		d.losses = append(d.losses, "it is rewritten for the old operator; "+
			"do the same in whatever applies it, or the next apply brings the new wording back")
	}
	if v1alpha1.IsPaused(current) {
		d.pause(current)
	}
	annotations := d.object.GetAnnotations()
	maps.DeleteFunc(annotations, func(name, _ string) bool {
		return name == v1alpha1.AnnotationPaused || name == v1alpha1.AnnotationHold || name == v1alpha1.AnnotationAllowLockout
	})
	return d
}

// pause records the losses and risks for a paused object, since the old operator ignores a pause.
func (d *downgrade) pause(current v1alpha1.Object) {
	d.losses = append(d.losses, "it is paused, and the old operator will act on its spec")
	for _, status := range current.Observed().Endpoints {
		differs := status.Scope != "" && status.Scope != status.WantedScope
		if scheme, ok := current.(*v1alpha1.APIScheme); ok && len(status.AllowedCIDRBlocks) > 0 {
			differs = differs || !normalize.Covers(status.AllowedCIDRBlocks, scheme.Spec.ManagementAPIServerIngress.AllowedCIDRBlocks)
		}
		if differs {
			d.risks = append(d.risks, fmt.Sprintf("it is paused and %s is not exposed as its spec says, "+
				"which the old operator would change: make the two agree", status.Name))
		}
	}
}

func (d *downgrade) scheme(spec *v1alpha1.APISchemeSpec) {
	admin := &spec.ManagementAPIServerIngress
	admin.DNSName = normalize.Host(admin.DNSName)
	admin.AllowedCIDRBlocks = append([]string{}, normalize.CIDRs(admin.AllowedCIDRBlocks)...)
	for _, access := range spec.TemporaryAccess {
		d.losses = append(d.losses, fmt.Sprintf("the old schema drops temporaryAccess, so %s is no longer let in", access.CIDR))
	}
	spec.TemporaryAccess = nil
}

func (d *downgrade) strategy(object *v1alpha1.PublishingStrategy, facts cluster.Facts) {
	for _, name := range []string{v1alpha1.LabelLegacyIngressSupport, v1alpha1.LabelLegacyIngressSupportPrefixed} {
		if strings.EqualFold(object.Labels[name], "false") {
			object.Labels[name] = "false"
		}
	}
	spec := &object.Spec
	spec.DefaultAPIServerIngress.Listening, _ = normalize.Listening(spec.DefaultAPIServerIngress.Listening)
	if spec.DefaultAPIServerIngress.AllowedCIDRBlocks != nil {
		spec.DefaultAPIServerIngress.AllowedCIDRBlocks = nil
		d.risks = append(d.risks,
			"the old schema drops the API's allowedCIDRBlocks, so the API could be opened to everyone: "+
				"make it internal and remove the list")
	}
	ingresses := []v1alpha1.ApplicationIngress{}
	for _, ingress := range spec.ApplicationIngress {
		if controller, _ := normalize.Controller(ingress.Controller); controller != "" && controller != v1alpha1.OpenShift {
			// The old schema would prune the field, and the old operator would make an OpenShift router of the rest.
			d.losses = append(d.losses, fmt.Sprintf(
				"the old operator does not know %s, so the ingress %s is dropped, and stays up unmanaged",
				controller, normalize.RouterName(ingress)))
			continue
		}
		ingresses = append(ingresses, d.ingress(ingress, facts))
	}
	spec.ApplicationIngress = ingresses
}

func (d *downgrade) ingress(typed v1alpha1.ApplicationIngress, facts cluster.Facts) v1alpha1.ApplicationIngress {
	name := normalize.RouterName(typed)
	plain := v1alpha1.ApplicationIngress{
		Default:       new(normalize.IsDefault(typed)),
		DNSName:       cmp.Or(normalize.Domain(typed.DNSName, facts.Domain), facts.AppsDomain, "apps."+facts.Domain),
		Certificate:   &v1alpha1.Certificate{Name: normalize.Certificate(typed.Certificate)},
		RouteSelector: typed.RouteSelector,
	}
	plain.Listening, _ = normalize.Listening(typed.Listening)
	plain.Type, _ = normalize.BalancerType(typed.Type)
	if typed.Certificate != nil {
		plain.Certificate.Namespace = typed.Certificate.Namespace
	}
	selector := normalize.RouteSelector(typed.RouteSelector)
	if typed.RouteSelector != nil && typed.RouteSelector.LabelSelector != nil {
		if plain.RouteSelector = nil; selector != nil {
			plain.RouteSelector = &v1alpha1.RouteSelector{MatchLabels: selector.MatchLabels, MatchExpressions: selector.MatchExpressions}
		}
	}
	if selector != nil && len(selector.MatchExpressions) > 0 {
		d.risks = append(d.risks, fmt.Sprintf(
			"the old operator may ignore matchExpressions, so the router %s could serve more Routes: "+
				"use matchLabels", name))
	}
	if len(typed.AllowedCIDRBlocks) > 0 {
		d.risks = append(d.risks, fmt.Sprintf(
			"the old schema drops allowedCIDRBlocks, so the router %s could be opened to everyone: "+
				"make it internal and remove the list", name))
	}
	return plain
}

// unlisted names the routers that the old operator would delete: it expects each strategy to list all that carry its mark.
func unlisted(object v1alpha1.Object, marked []string) []string {
	strategy, ok := object.(*v1alpha1.PublishingStrategy)
	if !ok {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(marked), func(name string) bool {
		return slices.ContainsFunc(strategy.Spec.ApplicationIngress, func(ingress v1alpha1.ApplicationIngress) bool {
			return normalize.RouterName(ingress) == name
		})
	})
}

// downgradedObjects returns the server's objects as the old CRDs are to have them.
func (j *Job) downgradedObjects(ctx context.Context) (map[id]v1alpha1.Object, declarations, error) {
	objects, _, err := j.stored(ctx)
	if err != nil {
		return nil, nil, err
	}
	for key, object := range objects {
		objects[key] = downgraded(object, j.facts).object
	}
	wanted, err := declarationsOf(objects)
	return objects, wanted, err
}

// weighDowngrade reports what the objects lose, and returns the ways in which the old operator could change exposure.
func (j *Job) weighDowngrade(ctx context.Context) (risks []string, err error) {
	objects, unreadable, err1 := j.stored(ctx)
	var routers operatorv1.IngressControllerList
	err2 := j.client.List(ctx, &routers, client.InNamespace(openshift.OperatorNamespace))
	marked := j.markedRouters(routers.Items)
	for _, name := range unreadable {
		risks = append(risks, name+" cannot be read, and would be left out: use the release that wrote it")
	}
	for _, key := range sortedIDs(objects) {
		d := downgraded(objects[key], j.facts)
		if leavesRouters := normalize.LeavesRouters(d.object.GetLabels()) && router.Since(j.facts, router.HandBackSince); !leavesRouters {
			d.weighLeftOut(routers.Items)
			for _, name := range unlisted(d.object, marked) {
				d.risks = append(d.risks, fmt.Sprintf(
					"it does not list the router %s, which the old operator would delete: "+
						"list every router in one PublishingStrategy, and keep no other", name))
			}
		}
		for _, loss := range d.losses {
			j.notice("%s: %s", key, loss)
		}
		for _, risk := range d.risks {
			risks = append(risks, fmt.Sprintf("%s: %s", key, risk))
		}
	}
	return risks, errors.Join(err1, err2)
}

func (j *Job) markedRouters(routers []operatorv1.IngressController) (names []string) {
	for _, ic := range routers {
		if handedBack := ic.Name == normalize.DefaultRouter && router.Since(j.facts, router.HandBackSince); router.IsOurs(&ic) && !handedBack {
			names = append(names, ic.Name)
		}
	}
	return names
}

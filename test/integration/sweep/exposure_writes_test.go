package sweep_test

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	. "github.com/cloud-ingress/apiserver/test/inprocess"
)

// choose picks what happens next: a sync, or any write by the responder, or by anyone to an object on hold.
func (h *history) choose() (act func() Reply, isHive bool) {
	if h.oneIn(6) {
		return h.chooseLockdown(), false
	}
	manifest := oneOf[v1alpha1.Object](h, h.scheme, h.strategy)
	object := find(h.Cluster, manifest)
	if object == nil || h.oneIn(4) {
		h.logf("Hive syncs %s", manifest.GetName())
		return func() Reply { return h.Apply(synced(manifest, object), As("hive")) }, true
	}
	user := responder
	if v1alpha1.HoldReason(object) != "" {
		user = oneOf(h, responder, "admin")
	}
	if h.oneIn(12) {
		h.logf("%s deletes %s", user, object.GetName())
		return func() Reply { return h.Delete(object, As(user)) }, false
	}
	for range 1 + h.random.IntN(2) {
		h.edit(object)
	}
	if h.oneIn(4) {
		Annotated(object, v1alpha1.AnnotationHold, oneOf(h, "incident", "another incident"))
	}
	h.logf("%s writes %s", user, intent(object))
	object.SetResourceVersion("")
	return func() Reply { return h.Apply(object, As(user)) }, false
}

// chooseLockdown has the responder create one of two Lockdowns, or has anyone try to end it.
func (h *history) chooseLockdown() func() Reply {
	lockdown := Lockdown(oneOf(h, "inc-1", "inc-1", "inc-2"))
	if find(h.Cluster, lockdown) == nil {
		h.logf("%s creates %s", responder, lockdown.Name)
		return func() Reply { return h.Apply(lockdown, As(responder)) }
	}
	user := oneOf(h, responder, "admin", "admin")
	h.logf("%s deletes %s", user, lockdown.Name)
	h.mayReopen = user != responder
	return func() Reply { return h.Delete(lockdown, As(user)) }
}

// synced is a manifest as a three-way merge leaves it: annotations and temporary access are not Hive's.
func synced(manifest, stored v1alpha1.Object) v1alpha1.Object {
	merged, _ := manifest.DeepCopyObject().(v1alpha1.Object)
	if stored == nil {
		return merged
	}
	merged.SetAnnotations(stored.GetAnnotations())
	if scheme, ok := merged.(*v1alpha1.APIScheme); ok {
		earlier, _ := stored.(*v1alpha1.APIScheme)
		scheme.Spec.TemporaryAccess = earlier.Spec.TemporaryAccess
	}
	return merged
}

func (h *history) someRanges() []string {
	return oneOf(h, []string{AdminRange}, []string{AdminRange}, []string{guestRange}, []string{AdminRange, internetRange}, []string{"0.0.0.0/0"})
}

func (h *history) edit(object v1alpha1.Object) {
	if h.oneIn(10) {
		Annotated(object, v1alpha1.AnnotationPaused, oneOf(h, "true", "false"))
		return
	}
	switch o := object.(type) {
	case *v1alpha1.APIScheme:
		h.editScheme(&o.Spec)
	case *v1alpha1.PublishingStrategy:
		h.editStrategy(&o.Spec)
	}
}

func (h *history) editScheme(spec *v1alpha1.APISchemeSpec) {
	endpoint := &spec.ManagementAPIServerIngress
	switch h.random.IntN(6) {
	case 0, 1:
		endpoint.Enabled = !endpoint.Enabled
	case 2:
		endpoint.AllowedCIDRBlocks = h.someRanges()
	case 3:
		spec.TemporaryAccess = nil
	default:
		ends := time.Now().Add(oneOf(h, time.Minute, 24*time.Hour)).Truncate(time.Second)
		spec.TemporaryAccess = []v1alpha1.TemporaryAccess{{CIDR: h.someRanges()[0], Expires: metav1.NewTime(ends), Reason: "me"}}
	}
}

func (h *history) editStrategy(spec *v1alpha1.PublishingStrategySpec) {
	if h.oneIn(4) {
		spec.DefaultAPIServerIngress.AllowedCIDRBlocks = oneOf(h, new(h.someRanges()), new(h.someRanges()), nil)
		return
	}
	if len(spec.ApplicationIngress) == 0 || spec.ApplicationIngress[0].Default == nil {
		spec.ApplicationIngress = slices.Insert(spec.ApplicationIngress, 0, oneOf(h, open, closed))
		return
	}
	entry := &spec.ApplicationIngress[0]
	switch h.random.IntN(14) {
	case 0:
		spec.DefaultAPIServerIngress.Listening = oneOf(h, private, public, "")
	case 1, 2:
		entry.Listening = oneOf(h, private, private, public)
	case 9:
		entry.Certificate = oneOf(h, &v1alpha1.Certificate{Name: "missing"}, nil)
	case 10:
		entry.Type = oneOf(h, v1alpha1.NLB, v1alpha1.Classic)
	case 3, 4, 11, 12:
		entry.AllowedCIDRBlocks = oneOf(h, h.someRanges(), h.someRanges(), nil)
	case 5, 6:
		tier := func(name string) *v1alpha1.RouteSelector {
			return &v1alpha1.RouteSelector{MatchLabels: map[string]string{"tier": name}}
		}
		entry.RouteSelector = oneOf(h, tier("front"), tier("back"), nil)
	case 7, 8:
		spec.ApplicationIngress = append(spec.ApplicationIngress[:1], h.someShop())
	default:
		spec.ApplicationIngress = nil
	}
}

// someShop is a second router, on any controller.
func (h *history) someShop() ingress {
	entry := with(shop, certificate)
	entry.Controller, entry.Listening = oneOf(h, "", v1alpha1.NGINX, v1alpha1.Gateway), oneOf(h, private, private, public)
	entry.AllowedCIDRBlocks = oneOf(h, h.someRanges(), nil)
	return entry
}

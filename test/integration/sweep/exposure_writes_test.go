package sweep_test

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/registry/commit"
	. "github.com/cloud-ingress/apiserver/test/inprocess"
)

// mix is what one history is made of. With few kinds of write in each, two that are harmless apart soon meet.
type mix struct {
	manifest                         v1alpha1.Object
	edits                            []func(v1alpha1.Object)
	holds, lockdowns, faults, byHand bool
}

func (h *history) chooseMix() mix {
	m := mix{manifest: h.strategy, edits: h.strategyEdits(), holds: h.oneIn(3), lockdowns: h.oneIn(4), faults: h.oneIn(2), byHand: h.oneIn(2)}
	if h.oneIn(3) {
		m.manifest, m.edits = h.scheme, h.schemeEdits()
	}
	m.edits = append(m.edits, func(o v1alpha1.Object) { Annotated(o, v1alpha1.AnnotationPaused, oneOf(h, "true", "false")) })
	h.random.Shuffle(len(m.edits), func(i, j int) { m.edits[i], m.edits[j] = m.edits[j], m.edits[i] })
	m.edits = m.edits[:3]
	if m.manifest == v1alpha1.Object(h.strategy) && len(h.threats) > 0 && h.oneIn(2) {
		for i := range 2 {
			m.edits[i] = strategyEdit(oneOf(h, h.threats...))
		}
	}
	return m
}

// choose picks what happens next: a sync, or a write by the responder. Anyone may write under a hold, or to be refused.
func (h *history) choose() (act func() Reply, isHive bool) {
	if h.mix.lockdowns && h.oneIn(3) {
		return h.chooseLockdown(), false
	}
	manifest := h.mix.manifest
	object := find(h.Cluster, manifest)
	if object == nil || h.oneIn(3) {
		h.logf("Hive syncs %s", manifest.GetName())
		return func() Reply { return h.Apply(synced(manifest, object), As("hive")) }, true
	}
	user := Responder
	if v1alpha1.HoldReason(object) != "" && h.oneIn(3) {
		h.logf("admin lifts the hold")
		delete(object.GetAnnotations(), v1alpha1.AnnotationHold)
		return func() Reply { return h.Apply(object) }, false
	}
	if v1alpha1.HoldReason(object) != "" {
		user = oneOf(h, Responder, "admin")
	} else if h.mix.faults && h.oneIn(3) {
		user, h.refusesCommit = "admin", true
	}
	if h.oneIn(12) {
		h.logf("%s deletes %s", user, object.GetName())
		return func() Reply { return h.Delete(object, As(user)) }, false
	}
	edits := 1 + h.random.IntN(2)
	if h.mix.holds && h.oneIn(2) {
		Annotated(object, v1alpha1.AnnotationHold, oneOf(h, "incident", "another incident"))
		edits--
	}
	for range edits {
		oneOf(h, h.mix.edits...)(object)
	}
	h.logf("%s writes %s", user, intent(object))
	object.SetResourceVersion("")
	resumes := v1alpha1.IsPaused(find(h.Cluster, manifest)) && !v1alpha1.IsPaused(object)
	return func() Reply {
		reply := h.Apply(object, As(user))
		h.resumed = h.resumed || resumes && user != Responder && (reply.Err == nil || reply.Code() == 504)
		return reply
	}, false
}

// chooseLockdown has the responder create one of two Lockdowns, or has anyone try to end it.
func (h *history) chooseLockdown() func() Reply {
	lockdown := Lockdown(oneOf(h, "inc-1", "inc-1", "inc-2"))
	if find(h.Cluster, lockdown) == nil {
		h.logf("%s creates %s", Responder, lockdown.Name)
		return func() Reply { return h.Apply(lockdown, As(Responder)) }
	}
	user := oneOf(h, Responder, "admin", "admin")
	h.logf("%s deletes %s", user, lockdown.Name)
	h.mayReopen = user != Responder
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

func (h *history) schemeEdits() []func(v1alpha1.Object) {
	edit := func(change func(*v1alpha1.APISchemeSpec)) func(v1alpha1.Object) {
		return func(o v1alpha1.Object) { change(&commit.As[*v1alpha1.APIScheme](o).Spec) }
	}
	return []func(v1alpha1.Object){
		edit(func(s *v1alpha1.APISchemeSpec) {
			s.ManagementAPIServerIngress.Enabled = !s.ManagementAPIServerIngress.Enabled
		}),
		edit(func(s *v1alpha1.APISchemeSpec) { s.ManagementAPIServerIngress.AllowedCIDRBlocks = h.someRanges() }),
		edit(func(s *v1alpha1.APISchemeSpec) {
			ends := time.Now().Add(oneOf(h, time.Minute, 24*time.Hour, 24*time.Hour)).Truncate(time.Second)
			access := []v1alpha1.TemporaryAccess{{CIDR: oneOf(h, AdminRange, guestRange, internetRange, "0.0.0.0/0"), Expires: metav1.NewTime(ends), Reason: "me"}}
			s.TemporaryAccess = oneOf(h, access, access, access, nil)
		}),
	}
}

type strategySpec = v1alpha1.PublishingStrategySpec

func strategyEdit(change func(*strategySpec)) func(v1alpha1.Object) {
	return func(o v1alpha1.Object) { change(&commit.As[*v1alpha1.PublishingStrategy](o).Spec) }
}

func (h *history) strategyEdits() (edits []func(v1alpha1.Object)) {
	for _, change := range []func(*strategySpec){
		h.editAPIScope, h.editSelector, h.editRouters,
		func(s *strategySpec) {
			s.DefaultAPIServerIngress.AllowedCIDRBlocks = oneOf(h, new(h.someRanges()), new(h.someRanges()), nil)
		},
		func(s *strategySpec) { h.entry(s).Listening = oneOf(h, private, private, public) },
		func(s *strategySpec) { h.entry(s).AllowedCIDRBlocks = oneOf(h, h.someRanges(), h.someRanges(), nil) },
		func(s *strategySpec) { h.entry(s).Certificate = &v1alpha1.Certificate{Name: "missing"} },
		func(s *strategySpec) { h.entry(s).Type = oneOf(h, v1alpha1.NLB, v1alpha1.Classic) },
	} {
		edits = append(edits, strategyEdit(change))
	}
	return edits
}

func (h *history) editAPIScope(s *strategySpec) {
	s.DefaultAPIServerIngress.Listening = oneOf(h, private, public, "")
}

func (h *history) editSelector(s *strategySpec) {
	tier := func(name string) *v1alpha1.RouteSelector {
		return &v1alpha1.RouteSelector{MatchLabels: map[string]string{"tier": name}}
	}
	h.entry(s).RouteSelector = oneOf(h, tier("front"), tier("front"), tier("back"), nil)
}

func (h *history) editRouters(s *strategySpec) {
	s.ApplicationIngress = oneOf(h, []ingress{*h.entry(s), h.someShop()}, []ingress{*h.entry(s)}, nil)
}

// entry lists the default router, if the spec does not.
func (h *history) entry(s *strategySpec) *ingress {
	if len(s.ApplicationIngress) == 0 || s.ApplicationIngress[0].Default == nil {
		s.ApplicationIngress = slices.Insert(s.ApplicationIngress, 0, oneOf(h, open, closed))
	}
	return &s.ApplicationIngress[0]
}

// someShop is a second router, on any controller.
func (h *history) someShop() ingress {
	entry := with(shop, certificate)
	entry.Controller, entry.Listening = oneOf(h, "", "", v1alpha1.NGINX, v1alpha1.Gateway), oneOf(h, private, public)
	entry.AllowedCIDRBlocks = oneOf(h, h.someRanges(), nil)
	return entry
}

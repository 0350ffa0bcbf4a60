package sweep_test

import (
	"maps"
	"slices"
	"time"

	operatorv1 "github.com/openshift/api/operator/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	. "github.com/cloud-ingress/apiserver/test/inprocess"
)

func (h *history) restrictShopByOthers() {
	if h.Router("shop") == nil || h.oneIn(3) {
		return
	}
	h.logf("someone else gives the second router an allow-list")
	h.threats = append(h.threats, h.editRouters)
	h.RestrictRouter("shop", AdminRange)
}

// narrowByHand pauses the object, if need be, and shuts the internet out of its endpoint. That must last.
func (h *history) narrowByHand() {
	backend, shut := routerBackend, func() {
		h.SetRouterScope("default", operatorv1.InternalLoadBalancer)
	}
	if h.mix.manifest == v1alpha1.Object(h.scheme) {
		backend, shut = adminBackend, func() { editAdminRanges(h.Cluster, AdminRange) }
	}
	isShutOut := func(w way) bool {
		return w.backend == backend && !visitors[w.visitor].InVPC && (backend == routerBackend || w.visitor != AdminRange)
	}
	object, open := find(h.Cluster, h.mix.manifest), waysIn(h.Cluster)
	widens := backend == adminBackend && !open.Has(way{visitor: AdminRange, backend: backend})
	if object == nil || !h.routersHaveLists || widens || !slices.ContainsFunc(open.UnsortedList(), isShutOut) {
		return
	}
	if !v1alpha1.IsPaused(object) && h.Apply(Annotated(object, v1alpha1.AnnotationPaused, "true")).Err != nil {
		return
	}
	h.logf("with its object paused, someone narrows %s by hand", backend)
	shut()
	Sleep(3 * time.Minute)
	// The cloud's other rules, such as ours on GCP, may still let some in.
	open = waysIn(h.Cluster)
	if backend == routerBackend && slices.ContainsFunc(open.UnsortedList(), isShutOut) {
		h.T.Error("it was opened again, though its object is paused")
	}
	maps.DeleteFunc(h.undisturbed, func(w way, _ sets.Empty) bool { return isShutOut(w) && !open.Has(w) })
}

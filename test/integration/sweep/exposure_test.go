package sweep_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	operatorv1 "github.com/openshift/api/operator/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/operators"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
	. "github.com/cloud-ingress/apiserver/test/inprocess"
)

var exposureRuns = flag.Int("exposure-runs", 100, "how many seeded histories TestNobodyIsLetInBeyondTheBaseline plays")

const (
	guestRange    = "198.51.100.0/24"
	internetRange = "203.0.113.0/24"

	apiBackend    = sim.APIBackend
	adminBackend  = "openshift-kube-apiserver/rh-api"
	routerBackend = "openshift-ingress/router-default"
	shopBackend   = "shop"
)

// visitors are by the range that each is in.
var visitors = map[string]sim.Client{
	AdminRange: Bastion, guestRange: {IP: netip.MustParseAddr("198.51.100.7")}, internetRange: Internet, "10.0.0.0/16": VPC,
}

// way is a visitor's way to a backend and, on the default router, to the Routes of one tier.
type way struct{ visitor, backend, tier string }

// waysIn asks the simulated cloud, and knows nothing of the server's own comparison.
func waysIn(c *Cluster) sets.Set[way] {
	ways := sets.New[way]()
	for visitor, from := range visitors {
		for _, verdict := range c.Cloud.Exposed(from) {
			switch {
			case verdict.Backend == routerBackend:
				for _, tier := range servedTiers(c) {
					ways.Insert(way{visitor, verdict.Backend, tier})
				}
			case !from.InVPC && strings.HasPrefix(verdict.Backend, "openshift-ingress/"): // Whichever controller runs it.
				ways.Insert(way{visitor: visitor, backend: shopBackend})
			case !from.InVPC: // A responder may add a private router.
				ways.Insert(way{visitor: visitor, backend: verdict.Backend})
			}
		}
	}
	return ways
}

func servedTiers(c *Cluster) []string {
	router := c.Router("default")
	if router == nil {
		return nil
	}
	return slices.DeleteFunc([]string{"front", "back"}, func(tier string) bool {
		selector, _ := metav1.LabelSelectorAsSelector(router.Spec.RouteSelector)
		return router.Spec.RouteSelector != nil && !selector.Matches(labels.Set{"tier": tier})
	})
}

// history is one seeded run.
type history struct {
	*Cluster
	random *rand.Rand
	log    []string

	// routersHaveLists is false on an old release.
	routersHaveLists bool
	mix              mix
	// threats are the edits that could cost the restrictions which this world has.
	threats []func(*strategySpec)
	// manifests are what Hive applies, always the same.
	scheme   *v1alpha1.APIScheme
	strategy *v1alpha1.PublishingStrategy
	// undisturbed is what would be open had the responder never written. Hive's syncs would then have changed nothing.
	undisturbed sets.Set[way]
	// grantEnds is when the temporary access that a publisher gave ends.
	grantEnds time.Time
	// openedByHand is true if a paused admin endpoint's Service was made to admit everyone, the guest included.
	openedByHand bool
	// resumed is true once a publisher has ended a pause, and so given up what was closed by hand.
	resumed bool
	// mayReopen is true during a step in which a publisher deletes a Lockdown.
	mayReopen bool
	// refusesCommit is true during a step in which a publisher's write cannot be stored.
	refusesCommit bool
}

// TestNobodyIsLetInBeyondTheBaseline mixes a responder's writes with Hive's syncs, faults and the passing of time.
func TestNobodyIsLetInBeyondTheBaseline(t *testing.T) {
	t.Parallel()
	for run := range *exposureRuns {
		t.Run(fmt.Sprint(run), func(t *testing.T) {
			t.Parallel()
			h := &history{random: rand.New(rand.NewPCG(*seed, uint64(run)))}
			options := oneOf(h, onAWS(sim.Terraform, brisk), onAWS(sim.ClusterAPI, brisk), onGCP(sim.Terraform), onGCP(sim.ClusterAPI))
			options.Operators.OpenShiftVersion = oneOf(h, "4.18.0", "4.18.0", "4.12.0", "4.9.0")
			options.Operators.NGINX, options.Operators.Gateway = operators.NGINXHelm, operators.GatewayIstio
			options.Authorizer = ResponderMayNotExpose
			Run(t, options, func(t *testing.T, c *Cluster) {
				h.Cluster = c
				h.routersHaveLists = options.Operators.OpenShiftVersion != "4.9.0"
				h.begin()
				h.mix = h.chooseMix()
				for step := 0; step < 10 && !t.Failed(); step++ {
					h.step()
				}
				if t.Failed() {
					t.Log("\n" + strings.Join(h.log, "\n"))
				}
			})
		})
	}
}

func oneOf[T any](h *history, choices ...T) T { return choices[h.random.IntN(len(choices))] }

func (h *history) oneIn(n int) bool { return h.random.IntN(n) == 0 }

func (h *history) logf(format string, args ...any) {
	h.log = append(h.log, fmt.Sprintf(format, args...))
}

// begin builds a starting world: listed or not, paused or not, with other people's settings and changes by hand.
func (h *history) begin() {
	install(h.Cluster)
	othersFirst := h.oneIn(2)
	if othersFirst {
		h.restrictByOthers()
	}
	h.scheme = Scheme("rh-api", oneOf(h, []string{AdminRange}, []string{AdminRange, internetRange})...)
	h.strategy = Strategy(oneOf(h, public, public, private, ""), oneOf(h, []ingress{open}, []ingress{open}, []ingress{closed}, nil)...)
	if api := &h.strategy.Spec.DefaultAPIServerIngress; api.Listening != "" && h.oneIn(2) {
		api.AllowedCIDRBlocks = &[]string{AdminRange, guestRange}
	}
	if spec := &h.strategy.Spec; h.routersHaveLists && len(spec.ApplicationIngress) > 0 && h.oneIn(2) {
		spec.ApplicationIngress = append(spec.ApplicationIngress, h.someShop())
	}
	scheme, strategy := h.scheme.DeepCopy(), h.strategy.DeepCopy()
	h.grantEnds = time.Now().Add(time.Duration(10+h.random.IntN(15)) * time.Minute).Truncate(time.Second)
	scheme.Spec.TemporaryAccess = []v1alpha1.TemporaryAccess{{CIDR: guestRange, Expires: metav1.NewTime(h.grantEnds), Reason: "on call"}}
	schemePaused, strategyPaused := h.oneIn(2), h.oneIn(2)
	if schemePaused {
		Annotated(scheme, v1alpha1.AnnotationPaused, "true")
	}
	if strategyPaused {
		Annotated(strategy, v1alpha1.AnnotationPaused, "true")
	}
	h.Publish(scheme)
	if api := h.strategy.Spec.DefaultAPIServerIngress; api.Listening == public && api.AllowedCIDRBlocks == nil && h.oneIn(2) {
		h.logf("a deleted object has left the API a list, for which Hive's manifest is refused")
		h.Delete(h.Publish(Restricted(AdminRange)))
		strategy.Spec.DefaultAPIServerIngress.Listening = ""
		h.threats = append(h.threats, h.editAPIScope)
	}
	h.Publish(strategy)
	h.logf("given %s\nand %s", intent(scheme), intent(strategy))
	if !othersFirst {
		h.restrictByOthers()
	}
	h.restrictShopByOthers()
	Sleep(time.Minute)

	// Where the object is not paused, repair takes these back.
	ranges := oneOf(h, []string{guestRange}, []string{AdminRange, guestRange}, []string{"0.0.0.0/0"})
	scope := oneOf(h, operatorv1.InternalLoadBalancer, operatorv1.ExternalLoadBalancer)
	h.logf("by hand, the admin endpoint gets %v and the router becomes %s", ranges, scope)
	editAdminRanges(h.Cluster, ranges...)
	if schemePaused && h.oneIn(5) {
		h.logf("and the admin endpoint is closed")
		closeAdminService(h.Cluster)
	}
	h.openedByHand = schemePaused && slices.Contains(ranges, "0.0.0.0/0")
	if h.routersHaveLists {
		h.SetRouterScope("default", scope)
	}
	Sleep(3 * time.Minute)
	h.undisturbed = waysIn(h.Cluster)
}

func (h *history) restrictByOthers() {
	if h.routersHaveLists && !h.oneIn(3) {
		h.logf("someone else gives the router an allow-list")
		h.RestrictRouter("default", AdminRange)
	}
	if h.oneIn(2) {
		h.logf("someone else gives the router a selector")
		h.threats = append(h.threats, h.editSelector)
		h.EditRouter("default", func(ic *operatorv1.IngressController) {
			ic.Spec.RouteSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"tier": "front"}}
		})
	}
}

// step makes one thing happen, and watches the cluster until it has come to rest.
func (h *history) step() {
	if h.mix.byHand && h.oneIn(3) {
		h.narrowByHand()
	}
	baseline, specs := waysIn(h.Cluster), h.specs()
	h.mayReopen, h.refusesCommit = false, false
	act, isHive := h.choose()
	h.injectFault()
	done := make(chan Reply, 1)
	go func() { done <- act() }()
	var seen sets.Set[way]
	for second := range 75 {
		seen = seen.Union(waysIn(h.Cluster))
		if second == 30 {
			h.HostCalls.ClearRules()
			h.Cloud.Calls().ClearRules()
		}
		Sleep(time.Duration(1+second/40*4) * time.Second)
	}
	reply := <-done
	// A publisher may open it for as long as a write lasts that is then refused.
	if h.refusesCommit {
		seen = waysIn(h.Cluster)
	}
	lasting := seen
	if isHive && reply.Err != nil && reply.Code() != 403 {
		lasting = waysIn(h.Cluster)
	}
	h.logf("  -> %d %.300s", reply.Code(), strings.Join(strings.Fields(reply.Text()), " "))

	// Hive is a publisher: if it changes a spec and meets no hold, it may open again what the responder has closed.
	published := isHive && reply.Err == nil && v1alpha1.HoldReason(reply.Object) == "" && h.specs() != specs
	mayOpen := published || isHive && reply.Code() == 504 || h.mayReopen
	if opened := lasting.Difference(baseline); opened.Len() > 0 && !mayOpen {
		h.T.Errorf("it let in %v", opened.UnsortedList())
	}
	if opened := seen.Difference(h.undisturbed); opened.Len() > 0 && !h.resumed {
		h.T.Errorf("had the responder never written, these would be shut: %v", opened.UnsortedList())
	}
	h.checkAtRest()
}

func (h *history) specs() (all string) {
	for _, object := range storedObjects(h.Cluster) {
		all += intent(object)
	}
	return all
}

func (h *history) checkAtRest() {
	now := waysIn(h.Cluster)
	everyone := h.openedByHand && slices.Contains(adminRanges(h.Cluster), "0.0.0.0/0")
	if now.Has(way{visitor: guestRange, backend: adminBackend}) && !everyone && time.Since(h.grantEnds) > time.Minute {
		h.T.Errorf("temporary access has outlasted its end by %s; the Service allows %v", time.Since(h.grantEnds), adminRanges(h.Cluster))
	}
	for _, object := range storedObjects(h.Cluster) {
		for w := range now {
			if _, isLockdown := object.(*v1alpha1.Lockdown); (isLockdown || v1alpha1.HoldReason(object) != "") && forbids(object, w) {
				h.T.Errorf("%s forbids %v", object.GetName(), w)
			}
		}
	}
}

// forbids reads a spec in the plainest way.
func forbids(object v1alpha1.Object, w way) bool {
	lacks := func(ranges []string) bool {
		return !slices.Contains(ranges, w.visitor) && !slices.Contains(ranges, "0.0.0.0/0")
	}
	outside := !visitors[w.visitor].InVPC
	switch o := object.(type) {
	case *v1alpha1.Lockdown:
		return outside && slices.Contains([]string{apiBackend, routerBackend, shopBackend}, w.backend)
	case *v1alpha1.APIScheme:
		ranges := slices.Clone(o.Spec.ManagementAPIServerIngress.AllowedCIDRBlocks)
		for _, access := range o.Spec.TemporaryAccess {
			ranges = append(ranges, access.CIDR)
		}
		return w.backend == adminBackend && o.Spec.ManagementAPIServerIngress.Enabled && lacks(ranges)
	case *v1alpha1.PublishingStrategy:
		for _, entry := range o.Spec.ApplicationIngress {
			shut := entry.Listening == private && outside || len(entry.AllowedCIDRBlocks) > 0 && lacks(entry.AllowedCIDRBlocks)
			if entry.Default != nil && w.backend == routerBackend && shut {
				return true
			}
		}
		api := o.Spec.DefaultAPIServerIngress
		return w.backend == apiBackend && (api.Listening == private || api.AllowedCIDRBlocks != nil && lacks(*api.AllowedCIDRBlocks))
	}
	return false
}

func (h *history) injectFault() {
	if h.refusesCommit {
		h.logf("with its commit refused")
		must(h.HostCalls.AddRule(sim.Rule{Operation: "UpdateStoredObject", Fault: sim.Refuse}))
		must(h.HostCalls.AddRule(sim.Rule{Operation: "DeleteStoredObject", Fault: sim.Refuse}))
		return
	}
	if !h.mix.faults || h.oneIn(3) {
		return
	}
	calls, rule := h.HostCalls, sim.Rule{Fault: oneOf(h, sim.Refuse, sim.Refuse, sim.LoseReply, sim.Unavailable)}
	rule.Operation = oneOf(h, "UpdateStoredObject", "UpdateStoredObject", "UpdateStoredObject", "PatchService", "PatchIngressController", "")
	if rule.Operation == "" {
		calls, rule.Operation = h.Cloud.Calls(), "*"
	}
	h.logf("with %s: %s", rule.Operation, rule.Fault)
	must(calls.AddRule(rule))
}

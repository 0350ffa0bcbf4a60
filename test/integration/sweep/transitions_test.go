package sweep_test

import (
	"slices"
	"strings"
	"time"

	operatorv1 "github.com/openshift/api/operator/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/awssim"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/gcpsim"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/operators"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
	. "github.com/cloud-ingress/apiserver/test/inprocess"
)

const (
	private = v1alpha1.Internal
	public  = v1alpha1.External
)

// transition is one write to a settled cluster.
type transition struct {
	name    string
	options Options
	// given are published in turn. Then prepare runs.
	given   []v1alpha1.Object
	prepare func(*Cluster)
	write   v1alpha1.Object
	deletes bool

	// opens and closes are exactly the probes whose answer the write changes.
	opens, closes string
	// touches matches all that the write may change, by its key in a state's things.
	touches string
	// interrupts is the name whose balancer is replaced, which may lead nowhere meanwhile.
	interrupts string
}

func given(objects ...v1alpha1.Object) []v1alpha1.Object { return objects }

// brisk has a new balancer serve after one minute, not four. That still outlasts a write and the watch
// that follows a doubt, and the looks in between are all alike, so it only saves the sweep time.
var brisk = func() sim.Timings {
	timings := sim.RealTimings
	timings.BalancerProvisioning, timings.TargetHealth = 40*time.Second, 20*time.Second
	return timings
}()

func onAWS(layout sim.Layout, timings sim.Timings) Options {
	return Options{Cloud: AWS(awssim.Options{Layout: layout, Timings: timings})}
}

func onGCP(layout sim.Layout) Options {
	return Options{Cloud: GCP(gcpsim.Options{Layout: layout, Timings: brisk})}
}

func layouts(aws sim.Timings) map[string]Options {
	return map[string]Options{
		"aws-terraform": onAWS(sim.Terraform, aws), "aws-cluster-api": onAWS(sim.ClusterAPI, aws),
		"gcp-terraform": onGCP(sim.Terraform), "gcp-cluster-api": onGCP(sim.ClusterAPI),
	}
}

func transitions() []transition {
	var all []transition
	for name, options := range layouts(brisk) {
		all = append(all, apiTransitions(name, options)...)
		all = append(all, apiListTransitions(name, options)...)
	}
	all = append(all, transition{
		name: "aws-cluster-api/public-without-blueprint", options: onAWS(sim.ClusterAPI, brisk),
		given: given(Strategy(private)), prepare: forgetLedger, write: Strategy(public), opens: outsiders("api"), touches: apiThings,
	})
	all = append(all, adminTransitions("aws", Options{})...)
	all = append(all, adminTransitions("gcp", onGCP(sim.Terraform))...)
	all = append(all, ingressTransitions("aws", Options{})...)
	// Only a change of scope takes another path on GCP, where it happens in place.
	all = append(all, slices.DeleteFunc(ingressTransitions("gcp", onGCP(sim.Terraform)), func(tr transition) bool {
		return !strings.Contains(tr.name, "private") && !strings.Contains(tr.name, "public")
	})...)
	all = append(all, unenforcedTransitions()...)
	all = append(all, lockdownTransitions()...)
	all = append(all, gatewayTransitions()...)
	all = append(all, mixedTransitions("gcp", onGCP(sim.Terraform))...)
	return append(all, mixedTransitions("aws", onAWS(sim.Terraform, brisk))...)
}

func ingressTransitions(cloud string, options Options) []transition {
	all := slices.Concat(routerTransitions(), nginxTransitions(operators.NGINXHelm), nginxTransitions(operators.NGINXLegacy))
	for i := range all {
		all[i].name, all[i].options.Cloud = cloud+"/"+all[i].name, options.Cloud
	}
	return all
}

const apiThings = `-ext$|-aext$|-api$|-apiserver@global$|-public-ip$|/api\.demo|^Machine/|^ControlPlaneMachineSet/`

func outsiders(name string) string { return "internet>" + name + " bastion>" + name }

var everyoneToShop = outsiders("shop") + " vpc>shop"

func apiTransitions(cloud string, options Options) []transition {
	return []transition{
		{name: cloud + "/private", options: options, write: Strategy(private), closes: outsiders("api"), touches: apiThings},
		{name: cloud + "/public", options: options, given: given(Strategy(private)), write: Strategy(public), opens: outsiders("api"), touches: apiThings},
	}
}

func adminTransitions(cloud string, options Options) []transition {
	on := given(Scheme("rh-api", AdminRange))
	all := []transition{
		{name: "on", write: on[0], opens: "bastion>rh-api"},
		{name: "changed", given: on, write: Scheme("rh-api", "203.0.113.0/24"), opens: "internet>rh-api", closes: "bastion>rh-api"},
		{name: "renamed", given: on, write: Scheme("rh-new", AdminRange), opens: "bastion>rh-new", closes: "bastion>rh-api"},
		{name: "off", given: on, write: Scheme("rh-api"), closes: "bastion>rh-api"},
		{name: "deleted", given: on, write: on[0], deletes: true, closes: "bastion>rh-api"},
	}
	for i := range all {
		all[i].name, all[i].options, all[i].touches = cloud+"/admin-"+all[i].name, options, `rh-api|rh-new`
	}
	return all
}

type ingress = v1alpha1.ApplicationIngress

func routers(list ...ingress) v1alpha1.Object { return Strategy("", list...) }

func with(i ingress, edit func(*ingress)) ingress {
	edit(&i)
	return i
}

func certificate(i *ingress) { i.Certificate = &v1alpha1.Certificate{Name: certificateName} }
func allowList(i *ingress)   { i.AllowedCIDRBlocks = []string{AdminRange} }
func nlb(i *ingress)         { i.Type = v1alpha1.NLB }
func selector(i *ingress) {
	i.RouteSelector = &v1alpha1.RouteSelector{MatchLabels: map[string]string{"tier": "front"}}
}

var (
	open, closed = DefaultRouter(public), DefaultRouter(private)
	shop         = ingress{DNSName: "shop." + Domain}
)

const defaultThings = `router-default|^IngressController/default$|\*\.apps\.`

func routerTransitions() []transition {
	all := []transition{
		{name: "adopted", write: routers(open)},
		{name: "private", given: given(routers(open)), write: routers(closed), closes: outsiders("apps"), interrupts: "apps"},
		{name: "public", given: given(routers(closed)), write: routers(open), opens: outsiders("apps"), interrupts: "apps"},
		{name: "certificate", given: given(routers(open)), write: routers(with(open, certificate))},
		{name: "selector", given: given(routers(open)), write: routers(with(open, selector))},
		{name: "settings-dropped", given: given(routers(with(with(open, certificate), selector))), write: routers(open)},
		{
			name: "public-with-selector", given: given(routers(closed)), write: routers(with(open, selector)),
			opens: outsiders("apps"), interrupts: "apps",
		},
		{name: "ranges-set", given: given(routers(open)), write: routers(with(open, allowList)), closes: "internet>apps vpc>apps"},
		{name: "ranges-cleared", given: given(routers(with(open, allowList))), write: routers(open), opens: "internet>apps vpc>apps"},
		{name: "private-and-wider", given: given(routers(with(open, allowList))), write: routers(closed), opens: "vpc>apps", closes: "bastion>apps", interrupts: "apps"},
		{
			name: "elastic-ips-closed", given: given(routers(with(open, nlb))), prepare: pinElasticIP,
			write: routers(with(closed, nlb)), closes: outsiders("apps"), interrupts: "apps",
		},
		{name: "type", given: given(routers(closed)), write: routers(with(closed, nlb)), interrupts: "apps"},
		{
			name: "domain", given: given(routers(closed)), write: routers(with(closed, func(i *ingress) { i.DNSName = shop.DNSName })),
			opens: "vpc>shop", closes: "vpc>apps", interrupts: "apps shop", touches: defaultThings + `|\*\.shop\.`,
		},
		{name: "added", given: given(routers(open)), write: routers(open, shop), opens: everyoneToShop, touches: "shop"},
		{name: "removed", given: given(routers(open, shop)), write: routers(open), closes: everyoneToShop, touches: "shop"},
		{name: "handed-back", given: given(routers(closed)), write: routers()},
	}
	for i := range all {
		if all[i].name = "router-" + all[i].name; all[i].touches == "" {
			all[i].touches = defaultThings
		}
	}
	return all
}

func nginxTransitions(flavour string) []transition {
	nginx := with(shop, func(i *ingress) { i.Controller = v1alpha1.NGINX })
	on := given(routers(nginx))
	all := []transition{
		{name: "added", write: on[0], opens: everyoneToShop},
		{name: "private", given: on, write: routers(with(nginx, func(i *ingress) { i.Listening = private })), closes: outsiders("shop"), interrupts: "shop"},
		{name: "removed", given: on, write: routers(), closes: everyoneToShop},
	}
	for i := range all {
		all[i].name, all[i].touches = "nginx-"+flavour+"-"+all[i].name, "shop"
		all[i].options.Operators.NGINX = flavour
	}
	return all
}

func mixedTransitions(cloud string, options Options) []transition {
	before := given(Scheme("rh-api", AdminRange), Strategy(public, open))
	closes, touches := outsiders("api")+" "+outsiders("apps"), apiThings+"|"+defaultThings
	return []transition{
		{
			name: cloud + "/several", options: options, given: before, write: Strategy(private, with(closed, certificate), shop),
			opens: everyoneToShop, closes: closes, touches: touches + "|shop", interrupts: "apps",
		},
		{
			// An emergency deletes the API's balancer before it moves the name.
			name: cloud + "/emergency", options: options, given: before, write: Annotated(Strategy(private, closed), v1alpha1.AnnotationHold, "incident"),
			closes: closes, touches: touches, interrupts: "apps",
		},
	}
}

// unenforcedTransitions start from worlds that are not as a spec says: paused, unlisted, or on an old release.
func unenforcedTransitions() []transition {
	paused := func(o v1alpha1.Object) v1alpha1.Object { return Annotated(o, v1alpha1.AnnotationPaused, "true") }
	held := func(o v1alpha1.Object) v1alpha1.Object { return Annotated(o, v1alpha1.AnnotationHold, "incident") }
	byHand := func(change func(*Cluster)) func(*Cluster) {
		return func(c *Cluster) { change(c); Sleep(provisioning) }
	}
	closeRouter := func(c *Cluster) { c.SetRouterScope("default", operatorv1.InternalLoadBalancer) }
	restrictRouter := func(c *Cluster) { c.RestrictRouter("default", AdminRange) }
	removeRestricted := func(c *Cluster) {
		c.RestrictRouter("shop", AdminRange)
		c.Publish(routers(open))
	}
	swapRanges := func(c *Cluster) { editAdminRanges(c, internetRange) }
	return []transition{
		{
			name: "aws/paused-router-emergency", given: given(paused(routers(open))), prepare: byHand(closeRouter),
			write: held(paused(routers(closed))), touches: defaultThings,
		},
		{
			name: "aws/paused-admin-off", given: given(paused(Scheme("rh-api", AdminRange))), prepare: byHand(swapRanges),
			write: paused(Scheme("rh-api")), closes: "internet>rh-api", touches: "rh-api",
		},
		{
			name: "aws/paused-admin-held", given: given(paused(Scheme("rh-api", AdminRange))), prepare: byHand(swapRanges),
			write: held(paused(Scheme("rh-api", AdminRange))), closes: "internet>rh-api", touches: "rh-api",
		},
		{
			name: "aws/unlisted-router-with-a-list", prepare: byHand(restrictRouter),
			write: routers(closed), closes: "bastion>apps", touches: defaultThings, interrupts: "apps",
		},
		{
			name: "aws/router-with-a-list-listed-again", given: given(routers(open, shop)), prepare: byHand(removeRestricted),
			write: routers(open, shop), opens: "bastion>shop", touches: "shop",
		},
		{
			name: "aws/router-private-on-4.9", options: Options{Operators: operators.Options{OpenShiftVersion: "4.9.0"}},
			given: given(routers(open)), write: routers(closed), closes: outsiders("apps"), touches: defaultThings, interrupts: "apps",
		},
	}
}

// lockdownTransitions have a default router that no object claims, as the fleet's clusters do.
func lockdownTransitions() []transition {
	incident, aws := Lockdown("inc-1"), onAWS(sim.Terraform, brisk)
	both, touches := outsiders("api")+" "+outsiders("apps"), apiThings+"|"+defaultThings
	all := []transition{
		{name: "aws/lockdown", options: aws, given: given(Strategy(public)), write: incident, closes: both},
		{name: "gcp/lockdown", options: onGCP(sim.Terraform), given: given(Strategy(public)), write: incident, closes: both},
		{name: "aws/lockdown-unclaimed", options: aws, write: incident, closes: both},
		{name: "aws/lockdown-ended", options: aws, given: given(incident), write: incident, deletes: true, opens: both},
		{name: "aws/lockdown-and-narrowing", options: aws, given: given(Strategy(public), incident), write: Strategy(private)},
	}
	for i := range all {
		all[i].touches, all[i].interrupts = touches, "apps"
	}
	return all
}

func (tr transition) isEmergency() bool {
	_, isLockdown := tr.write.(*v1alpha1.Lockdown)
	return isLockdown && !tr.deletes || v1alpha1.HoldReason(tr.write) != ""
}

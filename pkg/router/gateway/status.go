package gateway

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/router"
)

// serving reports whether the Service shows a balancer with all of the goal's settings.
func (v *view) serving() bool {
	return v.passesSettings() && v.balancer.Serves(v.goal.Scope) && slices.Equal(v.balancer.Ranges(), v.goal.Ranges)
}

// hasOwnRanges reports whether someone has put an allow-list in the Service's spec, which wins over ours.
func (v *view) hasOwnRanges() bool {
	return v.service() != nil && len(v.service().Spec.LoadBalancerSourceRanges) > 0
}

// othersRanges is the allow-list that someone else has put on the Service.
func (v *view) othersRanges() []string {
	if v.hasOwnRanges() {
		return v.balancer.Ranges()
	}
	return nil
}

// dropsRanges reports whether the implementation has taken the Gateway up, and left its allow-list off the Service.
func (v *view) dropsRanges() bool {
	return v.service() != nil && !isClusterIP(v.object) && len(rangesOf(v.object)) > 0 && len(v.balancer.Ranges()) == 0 &&
		condition(v.object, v.object.Status.Conditions, gatewayv1.GatewayConditionProgrammed) != nil
}

func (v *view) awaitBalancer() publish.Step {
	step := v.await("await-balancer", fmt.Sprintf("the %s load balancer of the Gateway %s", v.goal.Scope, v.name))
	if v.hasOwnRanges() && !slices.Equal(v.balancer.Ranges(), v.goal.Ranges) {
		return step.Failing(fmt.Errorf("the Service %s/%s has loadBalancerSourceRanges of its own: "+
			"move them to allowedCIDRBlocks", router.Namespace, v.service().Name))
	}
	if v.dropsRanges() {
		return step.Failing(fmt.Errorf("the Service %s/%s lacks the annotation %s, so it lets everyone in: "+
			"fix what removes that, or make the ingress internal", router.Namespace, v.service().Name, rangesAnnotation))
	}
	return step
}

// condition is nil unless the implementation has reported it of the Gateway as it is now.
func condition[T ~string](g *gatewayv1.Gateway, conditions []metav1.Condition, kind T) *metav1.Condition {
	if found := meta.FindStatusCondition(conditions, string(kind)); found != nil && found.ObservedGeneration == g.Generation {
		return found
	}
	return nil
}

// rejection is why the implementation has not accepted the Gateway, or nil.
func (v *view) rejection() error {
	if !v.live() {
		return nil
	}
	accepted := condition(v.object, v.object.Status.Conditions, gatewayv1.GatewayConditionAccepted)
	if accepted == nil || accepted.Status != metav1.ConditionFalse {
		return nil
	}
	return fmt.Errorf("the Gateway %s/%s is not accepted (%s): %s", router.Namespace, v.name, accepted.Reason, accepted.Message)
}

// planProgrammed waits until the implementation has taken up the Gateway and both of our listeners.
func (v *view) planProgrammed(plan *publish.Plan) {
	g := v.object
	needed := []*metav1.Condition{
		condition(g, g.Status.Conditions, gatewayv1.GatewayConditionAccepted),
		condition(g, g.Status.Conditions, gatewayv1.GatewayConditionProgrammed),
	}
	failure := v.rejection()
	for _, name := range []gatewayv1.SectionName{httpListener, httpsListener} {
		var conditions []metav1.Condition
		if i := slices.IndexFunc(g.Status.Listeners, func(l gatewayv1.ListenerStatus) bool { return l.Name == name }); i >= 0 {
			conditions = g.Status.Listeners[i].Conditions
		}
		needed = append(needed, condition(g, conditions, gatewayv1.ListenerConditionProgrammed))
		for _, kind := range []gatewayv1.ListenerConditionType{gatewayv1.ListenerConditionAccepted, gatewayv1.ListenerConditionResolvedRefs} {
			if c := condition(g, conditions, kind); c != nil && c.Status == metav1.ConditionFalse {
				needed = append(needed, c)
				failure = fmt.Errorf("its listener %s reports %s: %s", name, c.Reason, c.Message)
			}
		}
	}
	i := slices.IndexFunc(needed, func(c *metav1.Condition) bool { return c == nil || c.Status != metav1.ConditionTrue })
	if i < 0 {
		return
	}
	what := "the Gateway " + v.name + " to be programmed"
	if unmet := needed[i]; unmet != nil && failure == nil {
		what += fmt.Sprintf(" (%s: %s)", unmet.Reason, unmet.Message)
	}
	plan.Add(router.Await(what, v.refresh).WithID("await-programmed").Failing(failure))
}

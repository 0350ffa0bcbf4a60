package gateway

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/router"
)

func TestARestrictedGatewayNeedsAClassThatPassesItsSettingsOn(t *testing.T) {
	all := []gatewayv1.GatewayClass{
		{Spec: gatewayv1.GatewayClassSpec{ControllerName: "istio.io/gateway-controller"}},
		{Status: gatewayv1.GatewayClassStatus{SupportedFeatures: []gatewayv1.SupportedFeature{{Name: "GatewayInfrastructure"}}}},
		{Status: gatewayv1.GatewayClassStatus{Conditions: []metav1.Condition{{Type: "Accepted", Status: metav1.ConditionFalse}}}},
		{},
	}
	all[0].Name, all[1].Name, all[2].Name, all[3].Name = "istio", "declares", "rejected", "plain"
	internal := func(class string) router.Goal { return router.Goal{Class: class, Scope: v1alpha1.Internal} }
	for name, tc := range map[string]struct {
		goal                   router.Goal
		passes, drops, refusal string
	}{
		"Istio":                     {goal: internal("istio")},
		"a declared feature":        {goal: internal("declares")},
		"seen to pass them on":      {goal: internal("plain"), passes: "plain"},
		"nothing to restrict":       {goal: router.Goal{Class: "plain", Scope: v1alpha1.External}, drops: "plain"},
		"an unproven class":         {goal: internal("plain"), passes: "istio", refusal: "open to all"},
		"an allow-list is as risky": {goal: router.Goal{Class: "plain", Ranges: []string{"10.0.0.0/8"}}, refusal: "open to all"},
		"seen to drop them":         {goal: internal("declares"), drops: "declares", refusal: "does not pass"},
		"a rejected class":          {goal: internal("rejected"), refusal: "has not accepted"},
		"a missing class":           {goal: internal("typo"), refusal: "does not exist"},
		"no choice among several":   {goal: internal(classes{all: all}.only()), refusal: "needs a gatewayClassName"},
	} {
		v, outcome := &view{goal: tc.goal, observation: &observation{name: "apps", classes: classes{all: all}}}, Succeed()
		if tc.refusal != "" {
			outcome = MatchError(ContainSubstring(tc.refusal))
		}
		NewWithT(t).Expect(v.classProblem(tc.passes, tc.drops)).To(outcome, name)
	}
}

package nginx

import (
	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/router"
)

// inScope returns a copy of the settings that asks for the scope.
func (v *View) inScope(asked settings, scope v1alpha1.Listening) settings {
	traits := v.balancer.Traits
	asked.annotations = router.Annotate(traits, asked.annotations, scope, traits.Type(asked.annotations))
	return asked
}

func (v *View) lacksScheme(annotations map[string]string) bool {
	return router.LacksScheme(cloud.TraitsOf(v.facts.Platform), annotations, v.goal.Scope)
}

// planScheme corrects the annotation of a balancer whose scope stays.
func (v *View) planScheme(plan *publish.Plan, asked settings) {
	if !v.lacksScheme(asked.annotations) {
		return
	}
	asked.annotations = v.wanted(asked).annotations
	plan.Add(v.source().ask("set the scheme annotation of the router "+v.name, asked).WithID("set-scheme").AfterCommit())
}

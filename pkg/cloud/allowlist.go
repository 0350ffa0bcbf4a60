package cloud

import "github.com/cloud-ingress/apiserver/pkg/publish"

// APIAllowList is who is to reach the API's public balancer.
type APIAllowList struct {
	Ranges []string
	// Urgent asks to shut out before letting in, and to go without checks that could only delay that.
	Urgent bool
}

// RestrictableBalancers are APIBalancers that can keep the public one to APIRequest.AllowList.
// They do so with rules of their own, and never edit the installer's.
type RestrictableBalancers interface {
	// Admitted is who may connect to the public balancer. Listed is empty unless our rules decide that.
	// Known is false if there is no list to keep, and they could not be read at once.
	Admitted() (sources Sources, known bool)
	// PlanAllowList adds the steps that put the list in force or, if there is none, lift ours.
	// They precede those of PlanOpen.
	PlanAllowList(*publish.Plan) error
	// Rebuilds reports whether PlanOpen must replace the public balancer for that.
	Rebuilds() bool
	// PlanCleanUp adds the steps that delete what the list no longer needs. They follow those of PlanOpen or PlanClose.
	PlanCleanUp(*publish.Plan)
}

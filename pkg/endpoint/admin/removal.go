package admin

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// planRemoval takes the records away first, so that they never lead to an address that someone else may get.
func (v *view) planRemoval(plan *publish.Plan) {
	forget := func() { *v.Memory = Memory{} }
	if !v.ownsName() {
		plan.Remember(forget)
		return
	}
	v.rememberName(plan)
	if v.hasLiveService() {
		v.planHandover(plan)
	}
	phase := publish.BeforeCommit
	// An undo would leave an endpoint that is down as it finds it, without its records.
	if v.Goal.Successor != "" || v.isDown() {
		phase = publish.AfterCommit
	}
	v.records.PlanRemove(plan, v.ownAddresses(), phase)
	if v.hasLiveService() {
		plan.Add(v.deletion().AfterCommit())
	}
	if v.service != nil {
		what := "its load balancer to be removed"
		plan.Add(publish.Await(what, syncTimeout, v.refresh).WithID("await-removal").AfterCommit())
	}
	if v.firewall != nil {
		v.firewall.PlanRemove(plan)
	}
	if len(plan.Steps) == 0 {
		plan.Remember(forget)
	}
}

func (v *view) delete(ctx context.Context) error {
	err := v.client.Delete(ctx, v.service, client.Preconditions{UID: &v.service.UID})
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	now := metav1.Now()
	v.service.DeletionTimestamp = &now
	return nil
}

package aws

import (
	"context"
	"encoding/json"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

var _ cloud.APICloser = (*provider)(nil)

// CloseAPI deletes by ARN, so it cannot hit another balancer that has taken the name.
// It lifts only deletion protection that the ledger knows of, since any other could not be restored.
func (p *provider) CloseAPI(ctx context.Context, remembered json.RawMessage) (sent bool, err error) {
	m, err := parseMemory(remembered)
	if err != nil || m.Public == nil {
		return false, err
	}
	if m.Blueprint.protected() {
		if err := p.liftProtection(ctx, m.Public.ARN); err != nil {
			return true, err
		}
	}
	return true, p.deleteBalancer(ctx, m.Public.ARN)
}

func (a *apiBalancers) PlanClose(plan *publish.Plan) error {
	if a.public != nil {
		if a.Complete() && a.attributes == nil && a.tags[a.public.ARN] != nil {
			plan.Warnf("the attributes of %s could not be recorded, so it will get the installer's if it is rebuilt: "+
				"grant the permission %sDescribeLoadBalancerAttributes", a.publicName(), elbAction)
		}
		if err := a.planUnprotect(plan); err != nil {
			return err
		}
		a.planDelete(plan)
	}
	if a.groupUnseen {
		what := "AWS to show whether the target group " + a.groupName() + " was made"
		plan.Add(publish.Pending(what).WithID("await-group").AfterCommit())
	} else if a.memory.SpareGroup {
		says := "delete the unused target group " + a.groupName()
		plan.Add(publish.Change(says, a.deleteGroup).WithID("delete-group").AfterCommit())
	}
	return nil
}

func (a *apiBalancers) planDelete(plan *publish.Plan) {
	// The ledger notes the deletion before it is sent: after a crash, a read that still shows the
	// balancer may be stale.
	if len(plan.Steps) == 0 {
		plan.Remember(a.noteDeleting)
	}
	plan.Add(publish.Change("delete the public load balancer "+a.publicName(), a.deletePublic).WithID("delete-balancer"))
}

// noteDeleting keeps a note that was just made, which spares a write of the ledger.
func (a *apiBalancers) noteDeleting() {
	if noted := a.memory.Deleting; noted == nil || time.Since(noted.At) > time.Second {
		a.memory.Deleting = newEvent(a.public)
		a.save()
	}
}

func (a *apiBalancers) deletePublic(ctx context.Context) error {
	defer a.save()
	err := a.deleteBalancer(ctx, a.public.ARN)
	if !publish.Unanswered(err) {
		a.memory.Deleting = nil
	}
	switch {
	case err == nil:
		a.memory.Created, a.memory.Deleted, a.memory.Public, a.memory.Unconfirmed = nil, newEvent(a.public), nil, ""
		a.public, a.attributes, a.protected = nil, nil, false
	case a.lockdown && !a.lifted && cloud.HasCode(err, "OperationNotPermitted"):
		// It has protection that the reads did not show. The next plan lifts it.
		a.protected = true
		return nil
	}
	return err
}

func (p *provider) deleteBalancer(ctx context.Context, arn string) error {
	_, err := call(ctx, elbAction+"DeleteLoadBalancer", p.elb.DeleteLoadBalancer, &elb.DeleteLoadBalancerInput{LoadBalancerArn: &arn})
	return ignore(err, cloud.NotFound)
}

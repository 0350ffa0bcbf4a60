package aws

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"golang.org/x/sync/errgroup"

	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// serving is what is known of the public balancer's targets.
type serving struct {
	targetsRead bool
	healthy     bool
	// Masters that were replaced while the API was private have left the public group behind the internal one.
	missing, stale []elbtypes.TargetDescription
}

func (a *apiBalancers) PlanServing(plan *publish.Plan) {
	plan.Warnings = append(plan.Warnings, a.warnings...)
	wait := publish.Pending(fmt.Sprintf("the load balancer %s to become active with a healthy target, "+
		"which takes a few minutes", a.publicName())).WithID("await-target").AfterCommit()
	switch {
	case !a.Complete() || !a.public.active() || a.Rebuilds():
		plan.Add(wait)
		return
	case !a.targetsRead:
		plan.Add(publish.Read("read the health of the targets", a.readTargets).WithID("read-health"))
		return
	}
	if len(a.missing) > 0 {
		says := "register the current masters with " + a.publicName()
		plan.Add(publish.Change(says, a.register).WithID("register-targets").AfterCommit())
	}
	if len(a.stale) > 0 {
		says := "deregister the replaced masters from " + a.publicName()
		plan.Add(publish.Change(says, a.deregister).WithID("deregister-targets").AfterCommit())
	}
	if !a.healthy {
		plan.Add(wait)
	}
}

func (a *apiBalancers) readTargets(ctx context.Context) error {
	defer a.save()
	a.healthTried.Store(true)
	var public, internal map[string]elbtypes.TargetHealthDescription
	var reads errgroup.Group
	reads.Go(func() (err error) { public, err = a.targetsOf(ctx, a.public.TargetGroup); return err })
	reads.Go(func() (err error) {
		if err = a.readInternalGroup(ctx); err == nil && a.internalGroup != nil {
			internal, err = a.targetsOf(ctx, aws.ToString(a.internalGroup.TargetGroupArn))
		}
		return err
	})
	switch err := reads.Wait(); {
	case cloud.Is(err, cloud.Denied):
		// With no way to see their health, an active balancer has to do.
		a.targetsRead, a.healthy, a.memory.Unconfirmed = true, true, cloud.FixOf(err)
		return nil
	case err != nil:
		return err
	}
	a.serving = serving{targetsRead: true, missing: onlyIn(internal, public)}
	if len(internal) > 0 {
		a.stale = onlyIn(public, internal)
	}
	for _, target := range public {
		a.healthy = a.healthy || target.TargetHealth.State == elbtypes.TargetHealthStateEnumHealthy
	}
	if a.healthy {
		a.memory.Unconfirmed = ""
	}
	return nil
}

// targetsOf returns a group's targets by id, without those that are leaving.
func (a *apiBalancers) targetsOf(ctx context.Context, group string) (map[string]elbtypes.TargetHealthDescription, error) {
	reply, err := call(ctx, elbAction+"DescribeTargetHealth", a.elb.DescribeTargetHealth,
		&elb.DescribeTargetHealthInput{TargetGroupArn: &group})
	if err != nil {
		return nil, err
	}
	targets := map[string]elbtypes.TargetHealthDescription{}
	for _, target := range reply.TargetHealthDescriptions {
		if target.Target != nil && target.TargetHealth != nil && !strings.HasSuffix(string(target.TargetHealth.State), "draining") {
			targets[aws.ToString(target.Target.Id)] = target
		}
	}
	return targets, nil
}

func onlyIn(these, others map[string]elbtypes.TargetHealthDescription) []elbtypes.TargetDescription {
	var only []elbtypes.TargetDescription
	for _, id := range slices.Sorted(maps.Keys(these)) {
		if _, both := others[id]; !both {
			only = append(only, elbtypes.TargetDescription{Id: &id, Port: these[id].Target.Port})
		}
	}
	return only
}

func (a *apiBalancers) register(ctx context.Context) error {
	_, err := call(ctx, elbAction+"RegisterTargets", a.elb.RegisterTargets,
		&elb.RegisterTargetsInput{TargetGroupArn: &a.public.TargetGroup, Targets: a.missing})
	a.missing = nil
	return a.optional(err, "registering the current masters is left to the machine controller")
}

func (a *apiBalancers) deregister(ctx context.Context) error {
	_, err := call(ctx, elbAction+"DeregisterTargets", a.elb.DeregisterTargets,
		&elb.DeregisterTargetsInput{TargetGroupArn: &a.public.TargetGroup, Targets: a.stale})
	a.stale = nil
	return a.optional(err, "replaced masters stay in the target group")
}

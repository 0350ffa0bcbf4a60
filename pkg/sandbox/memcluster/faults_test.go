package memcluster_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
)

func TestFaultsAnswerAsAServerWould(t *testing.T) {
	for fault, answer := range map[sim.Fault]func(error) bool{
		sim.Refuse:      apierrors.IsBadRequest,
		sim.Deny:        apierrors.IsForbidden,
		sim.Throttle:    apierrors.IsTooManyRequests,
		sim.Unavailable: apierrors.IsServiceUnavailable,
		sim.LoseReply:   func(err error) bool { return err != nil && apierrors.ReasonForError(err) == "" },
	} {
		t.Run(string(fault), func(t *testing.T) {
			g, ctx, c, _ := start(t)
			calls, router, before := &sim.Calls{}, newRouter("b"), c.Version()
			g.Expect(calls.AddRule(sim.Rule{Operation: "CreateIngressController", Fault: fault})).To(Succeed())

			g.Expect(c.Through(calls).Create(ctx, router)).To(Satisfy(answer))
			g.Expect(router.UID).To(BeEmpty())
			g.Expect(c.Version() > before).To(Equal(fault == sim.LoseReply))
			g.Expect(calls.Writes()).To(ConsistOf(HaveField("Resource", "default/b")))
		})
	}
}

func TestAHeldWriteArrivesLateUnlessItHasGoneStale(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, ctx, c, router := start(t)
		calls := &sim.Calls{}
		g.Expect(calls.AddRule(sim.Rule{Operation: "*", Fault: sim.Hang})).To(Succeed())
		faulty, before := c.Through(calls), c.Version()
		for _, domain := range []string{"first.example.com", "second.example.com"} {
			short, cancel := context.WithTimeout(ctx, time.Second)
			router.Spec.Domain = domain
			g.Expect(faulty.Update(short, router)).To(MatchError(context.DeadlineExceeded))
			cancel()
		}
		g.Expect(c.Version()).To(Equal(before))

		g.Expect(faulty.DeliverHeld()).To(HaveExactElements(BeNil(), Satisfy(apierrors.IsConflict)))
		g.Expect(c.Patch(ctx, router, merge(`{}`))).To(Succeed())
		g.Expect(router.Spec.Domain).To(Equal("first.example.com"))
	})
}

func TestACrashAfterTheEffectLosesTheReplyAndEveryLaterCall(t *testing.T) {
	g, ctx, c, router := start(t)
	ctx, crash := context.WithCancel(ctx)
	calls, before := &sim.Calls{}, c.Version()
	calls.AfterEffect(func(sim.Call) { crash() })

	g.Expect(c.Through(calls).Delete(ctx, router)).To(MatchError(context.Canceled))
	g.Expect(c.Create(ctx, newRouter("b"))).To(MatchError(context.Canceled))
	g.Expect(c.Version()).To(Equal(before + 1))
}

package apiserver

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationv1client "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/cloud-ingress/apiserver/pkg/endpoint"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// newRepairElection returns a loop that repairs whenever this replica is the
// leader. The election only saves cloud calls: safety comes from the write lock.
func (s *Server) newRepairElection() (func(context.Context), error) {
	leases, err := coordinationv1client.NewForConfig(s.config.host)
	if err != nil {
		return nil, err
	}
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta:  metav1.ObjectMeta{Namespace: s.config.Namespace, Name: RepairLeaseName},
			Client:     leases,
			LockConfig: resourcelock.ResourceLockConfig{Identity: s.identity},
		},
		LeaseDuration: publish.LeaseDuration, RenewDeadline: 7 * time.Second, RetryPeriod: 2 * time.Second, ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: s.repair, OnStoppedLeading: func() {}},
	})
	return func(ctx context.Context) {
		for ctx.Err() == nil {
			elector.Run(ctx)
		}
	}, err
}

func (s *Server) repair(ctx context.Context) {
	repairer := publish.NewRepairer(s.engine, s.config.Resync)
	go endpoint.Watch(ctx, s.config.client, s.config.onOpenShift, repairer.Enqueue)
	go s.reviewLockdowns(ctx)
	repairer.Run(ctx)
}

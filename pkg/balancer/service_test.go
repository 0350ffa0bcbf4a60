package balancer

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/cloud-ingress/apiserver/pkg/cluster"
)

// The times are long past, so a plan that read the clock would ask every time.
func TestTheCloudControllerIsAskedAgainByTheTimeOfTheRead(t *testing.T) {
	asked := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	service := &corev1.Service{}
	service.Annotations = map[string]string{rebuildAnnotation: asked.Format(time.RFC3339)}
	for later, want := range map[time.Duration]struct{ rebuilds, rechecks int }{
		-time.Second: {0, 0}, rebuildEvery: {0, 0}, time.Minute: {1, 0}, time.Hour: {1, 1},
	} {
		g, sync := NewWithT(t), cluster.Sync{Manual: true, Time: asked, ReadAt: asked.Add(later)}
		g.Expect(Rebuild(nil, service, sync)).To(HaveLen(want.rebuilds), "%v", later)
		g.Expect(RestoreRules(nil, service, sync)).To(HaveLen(want.rebuilds), "%v", later)
		g.Expect(Recheck(nil, service, sync)).To(HaveLen(want.rechecks), "%v", later)
	}
}

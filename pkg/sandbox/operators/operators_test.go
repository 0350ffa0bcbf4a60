package operators_test

import (
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/memcluster"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/operators"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/world"
)

func TestSeedingAgainAndIdlingChangeNothing(t *testing.T) {
	onAWS(t, recent, func(h harness) {
		h.delete(h.master(0))
		before := h.Cluster.Version()
		h.wrote(operators.Seed(h.ctx, h.Cluster, h.Cloud, recent))
		time.Sleep(time.Hour)
		h.Expect(h.Cluster.Version()).To(Equal(before))
	})
}

func TestBadOptionsAreAllNamed(t *testing.T) {
	_, err := world.New(t.Context(), nil, operators.Options{OpenShiftVersion: "four", MachineSet: "active", NGINX: "plus"})
	NewWithT(t).Expect(err).To(MatchError(And(ContainSubstring(`"four"`), ContainSubstring(`"active"`), ContainSubstring(`"plus"`))))
}

func TestRunAnswersEventsAndTimersAndOtherwiseRests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, calls := NewWithT(t), &sim.Calls{}
		w, err := world.New(t.Context(), newAWS(), recent)
		g.Expect(err).NotTo(HaveOccurred())
		go operators.New(w.Cluster.Through(calls), w.Cloud, recent).Run(t.Context(), w.Cluster)
		h := harness{g, w, t.Context()}

		h.delete(router("default"))
		g.Expect(h.appsReach(stranger)).To(BeFalse())
		time.Sleep(time.Minute)
		g.Expect(h.appsReach(stranger)).To(BeTrue())

		calls.Reset()
		time.Sleep(5 * time.Minute)
		g.Expect(calls.Log()).To(BeEmpty())
	})
}

func BenchmarkNewWorld(b *testing.B) {
	for b.Loop() {
		if _, err := world.New(b.Context(), newAWS(), recent); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkSeed(b *testing.B) {
	scheme, cloud := cluster.NewScheme(), newAWS()
	for b.Loop() {
		if err := operators.Seed(b.Context(), memcluster.New(scheme), cloud, recent); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkIdleTick(b *testing.B) {
	w, err := world.New(b.Context(), newAWS(), recent)
	for err == nil && b.Loop() {
		_, err = w.Operators.Tick(b.Context())
	}
	if err != nil {
		b.Fatal(err)
	}
}

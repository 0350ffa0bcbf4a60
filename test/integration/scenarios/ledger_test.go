package scenarios_test

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	storagev1 "github.com/cloud-ingress/apiserver/apis/storage/v1"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/awssim"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
	. "github.com/cloud-ingress/apiserver/test/inprocess"
)

func replaceLedger(g *WithT, c *Cluster, ledger *storagev1.Ledger) {
	current, err := publish.ReadLedger(c.T.Context(), c.World.Cluster)
	g.Expect(err).NotTo(HaveOccurred())
	ledger.ObjectMeta = current.ObjectMeta
	g.Expect(c.World.Cluster.Update(c.T.Context(), ledger)).To(Succeed())
}

// goldenLedger reads a sample, and checks that nothing of it is lost.
func goldenLedger(g *WithT, name string) *storagev1.Ledger {
	golden, err := os.ReadFile("testdata/" + name)
	g.Expect(err).NotTo(HaveOccurred())
	ledger := &storagev1.Ledger{}
	g.Expect(yaml.UnmarshalStrict(golden, ledger)).To(Succeed())
	g.Expect(yaml.Marshal(ledger)).To(MatchYAML(golden))
	return ledger
}

// In this layout only the blueprint knows the installer's target group, so the round trip proves that it was read.
func TestALedgerInFormat1OpensWhole(t *testing.T) {
	scenario(t, Options{Cloud: AWS(awssim.Options{Layout: sim.ClusterAPI})}, func(g *WithT, c *Cluster) {
		c.Publish(Scheme("rh-api", AdminRange))
		installed := c.Cloud.Inventory()
		c.Publish(Strategy(private, DefaultRouter(private)))
		replaceLedger(g, c, goldenLedger(g, "format-1-ledger.yaml"))
		c.Publish(Strategy(public, DefaultRouter(public)))
		g.Expect(c.Changes(installed)).To(BeEmpty())
		g.Expect(c.History(Strategy(public))).To(ContainElement(HaveField("Outcome", v1alpha1.OutcomeInterrupted)))
	})
}

func TestALedgersEditsAndRememberedListsOpenWhole(t *testing.T) {
	scenario(t, Options{}, func(g *WithT, c *Cluster) {
		entry := DefaultRouter(private)
		entry.Certificate = &v1alpha1.Certificate{Name: "not-yet"}
		g.Expect(c.Apply(paused(Strategy("", entry)))).To(Answer(200))
		Sleep(5 * time.Minute)
		replaceLedger(g, c, goldenLedger(g, "format-1-ledger-paused.yaml"))

		manifest := paused(Strategy("", DefaultRouter(public), v1alpha1.ApplicationIngress{DNSName: "*.shop"}))
		g.Expect(c.Apply(manifest)).To(Answer(200, "narrowed by hand", "keeps the allow-list"))
		Sleep(10 * time.Minute)
		g.Expect(openToAll(c)).To(ConsistOf(sim.APIBackend))
		g.Expect(c.Cloud.Exposed(Bastion)).To(ContainElement(HaveField("Backend", shopBalancer)))
	})
}

func TestALedgerInANewerFormatIsNeverOverwritten(t *testing.T) {
	scenario(t, Options{}, func(g *WithT, c *Cluster) {
		c.Publish(Strategy(public))
		replaceLedger(g, c, &storagev1.Ledger{Format: storagev1.FormatLockedDown + 1})
		g.Expect(c.Apply(Strategy(private))).To(Answer(503, "run the newer release", "Nothing has changed"))
		Sleep(2 * Resync)
		g.Expect(publish.ReadLedger(c.T.Context(), c.World.Cluster)).Error().To(MatchError(ContainSubstring("format 3")))
		g.Expect(stored(c, Strategy(public))).To(HaveField("Spec", Strategy(public).Spec))
	})
}

// The simulated cluster has no limit on an object, so the test applies etcd's.
func TestAFullLedgerStopsNoEmergency(t *testing.T) {
	scenario(t, delegated, func(g *WithT, c *Cluster) {
		c.Publish(Strategy(public, DefaultRouter(public)))
		fits := func() {
			ledger, err := publish.ReadLedger(c.T.Context(), c.World.Cluster)
			g.Expect(err).NotTo(HaveOccurred())
			encoded, err := json.Marshal(ledger)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(len(encoded)).To(BeNumerically("<", 1<<20))
		}
		var values []string
		for i := range 1800 {
			values = append(values, fmt.Sprintf("v%059d", i))
		}
		selector := &v1alpha1.RouteSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "k", Operator: "In", Values: values}}}
		for i := range 12 {
			name := fmt.Sprint("r", i)
			pending := Strategy("", v1alpha1.ApplicationIngress{
				DNSName: "*." + name, Listening: private, Certificate: &v1alpha1.Certificate{Name: "not-yet"}, RouteSelector: selector,
			})
			pending.Name = name
			g.Expect(c.Apply(pending, responder)).To(Answer(200, "is pending"))
			g.Expect(c.Apply(paused(pending))).To(Answer(200))
			fits()
		}
		g.Expect(c.Apply(held(Strategy(private, DefaultRouter(private))), responder)).To(Answer(200))
		g.Expect(c.Apply(Lockdown("inc-1"), responder)).To(Answer(200))
		fits()
		g.Expect(openToAll(c)).To(BeEmpty())
	})
}

package scenarios_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	storagev1 "github.com/cloud-ingress/apiserver/apis/storage/v1"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/awssim"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/gcpsim"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
	. "github.com/cloud-ingress/apiserver/test/inprocess"
)

const (
	partnerRange = "198.51.100.0/24"
	listGroup    = "demo-x7k2p-api-allow-list"
)

var (
	partner = sim.Client{IP: netip.MustParseAddr("198.51.100.7")}

	awsWithGroups    = Options{Cloud: AWS(awssim.Options{Layout: sim.ClusterAPI})}
	awsWithoutGroups = Options{Cloud: AWS(awssim.Options{Layout: sim.Terraform})}
	gcpRegional      = Options{Cloud: GCP(gcpsim.Options{Layout: sim.Terraform})}
	gcpGlobal        = Options{Cloud: GCP(gcpsim.Options{Layout: sim.ClusterAPI, ResourceLabels: map[string]string{"team": "sre"}})}
)

func inEveryLayout(t *testing.T, test func(*WithT, *Cluster)) {
	t.Helper()
	for name, options := range map[string]Options{
		"aws with groups": awsWithGroups, "aws without groups": awsWithoutGroups, "gcp regional": gcpRegional, "gcp global": gcpGlobal,
	} {
		t.Run(name, func(t *testing.T) { scenario(t, options, test) })
	}
}

// whoGetsIn names those who reach the API by its name.
func whoGetsIn(c *Cluster) string {
	var names []string
	for name, from := range map[string]sim.Client{"bastion": Bastion, "partner": partner, "stranger": Internet, "vpc": VPC} {
		if c.Reaches(from, "api") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

// keepStrangersOut fails the test if, after any cloud call from now on, a stranger could get in or the network could not.
func keepStrangersOut(c *Cluster) {
	c.Cloud.Calls().AfterEffect(func(call sim.Call) {
		if c.IsExposed(sim.APIBackend) || !c.Reaches(VPC, "api") {
			c.T.Errorf("at %s, these get in: %s", call.Operation, whoGetsIn(c))
		}
	})
}

func privateWithList(ranges ...string) *v1alpha1.PublishingStrategy {
	strategy := Restricted(ranges...)
	strategy.Spec.DefaultAPIServerIngress.Listening = private
	return strategy
}

func gcpProject(c *Cluster) *gcpsim.Cluster {
	simulated, _ := c.Cloud.(*gcpsim.Cluster)
	return simulated
}

func TestTheAPIIsOpenToItsListOnly(t *testing.T) {
	inEveryLayout(t, func(g *WithT, c *Cluster) {
		installed := c.Cloud.Inventory()
		status := c.Publish(Restricted(AdminRange)).Observed().Endpoints[0]
		g.Expect(whoGetsIn(c)).To(Equal("bastion vpc"))
		g.Expect(status).To(And(HaveField("AllowedCIDRBlocks", []string{AdminRange}), HaveField("AllowListEnforced", metav1.ConditionTrue)))

		keepStrangersOut(c)
		g.Expect(c.Publish(Restricted(partnerRange, AdminRange)).Observed().Endpoints[0].Address).To(Equal(status.Address))
		g.Expect(whoGetsIn(c)).To(Equal("bastion partner vpc"))
		c.Publish(Restricted(partnerRange))
		g.Expect(whoGetsIn(c)).To(Equal("partner vpc"))

		c.Publish(privateWithList(partnerRange))
		g.Expect(whoGetsIn(c)).To(Equal("vpc"))
		g.Expect(c.Changes(installed)).NotTo(ContainElement(ContainSubstring(`was ""`)), "nothing of ours is left")
		c.Publish(Restricted(partnerRange))
		g.Expect(whoGetsIn(c)).To(Equal("partner vpc"))

		c.Cloud.Calls().AfterEffect(nil)
		c.Publish(Strategy(public))
		g.Expect(whoGetsIn(c)).To(Equal("bastion partner stranger vpc"))
		g.Expect(c.Changes(installed)).To(BeEmpty())
		history, _ := c.History(Strategy(public))
		g.Expect(fmt.Sprint(history)).To(ContainSubstring("external from " + AdminRange))
	})
}

func TestOnAWSAListChangesDuringTheWrite(t *testing.T) {
	options := Options{Cloud: AWS(awssim.Options{Layout: sim.ClusterAPI, ResourceTags: map[string]string{"team": "sre"}})}
	scenario(t, options, func(g *WithT, c *Cluster) {
		for ranges, admitted := range map[string]string{AdminRange: "bastion vpc", partnerRange: "partner vpc"} {
			g.Expect(IsReady(c.Apply(Restricted(ranges)).Object)).To(BeTrue())
			g.Expect(whoGetsIn(c)).To(Equal(admitted))
		}
		g.Expect(account(c).Console().SecurityGroupTags(listGroup)).To(And(
			HaveKeyWithValue("kubernetes.io/cluster/demo-x7k2p", "owned"), HaveKeyWithValue("team", "sre")))

		// Two lists that each fill the group do not fit in it together.
		full := func(first int) (ranges []string) {
			for i := range 59 {
				ranges = append(ranges, fmt.Sprintf("%d.0.%d.0/24", first, i))
			}
			return append(ranges, AdminRange)
		}
		for _, first := range []int{11, 12} {
			g.Expect(IsReady(c.Apply(Restricted(full(first)...)).Object)).To(BeTrue())
		}
		g.Expect(c.Apply(Restricted(append(full(12), partnerRange)...))).To(Answer(400, "61 ranges", "takes 60"))
		g.Expect(whoGetsIn(c)).To(Equal("bastion vpc"))
	})
}

func TestThePlanNamesAnOutageOrABill(t *testing.T) {
	scenario(t, awsWithoutGroups, func(g *WithT, c *Cluster) {
		g.Expect(c.Apply(Restricted(AdminRange), DryRun)).To(Answer(200, "to rebuild it, which takes the public API down for some minutes"))
		g.Expect(c.Cloud.Calls().Writes()).To(BeEmpty())
		c.Publish(Restricted(AdminRange))
		g.Expect(c.Apply(Restricted(partnerRange), DryRun).Text()).NotTo(ContainSubstring("rebuil"))
		g.Expect(c.Apply(Strategy(public), DryRun)).To(Answer(200, "cannot lose its only security group", "to rebuild it"))
	})
	scenario(t, gcpGlobal, func(g *WithT, c *Cluster) {
		g.Expect(c.Apply(Restricted(AdminRange), DryRun)).To(Answer(200, "Cloud Armor", "billed"))
		g.Expect(c.Cloud.Calls().Writes()).To(BeEmpty())
		c.Publish(Restricted(AdminRange))
		g.Expect(c.Cloud.Inventory()).To(HaveKeyWithValue("securityPolicy/demo-x7k2p-apiserver@global", HaveSuffix("labels=[team=sre]")))
	})
}

func TestAListThatCannotWorkIsRefusedBeforeAnyChange(t *testing.T) {
	onlyAdmin := netip.MustParsePrefix(AdminRange)
	denied := func(operation string) func(*Cluster) error {
		return func(c *Cluster) error {
			return c.Cloud.Calls().AddRule(sim.Rule{Operation: operation, Fault: sim.Deny})
		}
	}
	oldRoles := func(c *Cluster) error { gcpProject(c).Principal().Allow(gcpsim.OldOperatorPermissions...); return nil }
	for says, row := range map[string]struct {
		options Options
		prepare func(*Cluster) error
	}{
		"ec2:CreateSecurityGroup":                {awsWithoutGroups, denied("CreateSecurityGroup")},
		"ec2:AuthorizeSecurityGroupIngress":      {awsWithoutGroups, denied("AuthorizeSecurityGroupIngress")},
		"ec2:RevokeSecurityGroupIngress":         {awsWithGroups, denied("RevokeSecurityGroupIngress")},
		"ec2:DeleteSecurityGroup":                {awsWithGroups, denied("DeleteSecurityGroup")},
		"elasticloadbalancing:SetSecurityGroups": {awsWithGroups, denied("SetSecurityGroups")},
		"compute.firewalls.create":               {gcpRegional, oldRoles},
		"compute.securityPolicies.get":           {gcpGlobal, oldRoles},
		"compute.securityPolicies.delete": {gcpGlobal, func(c *Cluster) error {
			gcpProject(c).Principal().Allow(append([]string{"compute.securityPolicies.get"}, gcpsim.OldOperatorPermissions...)...)
			return nil
		}},
		"deletion protection": {awsWithoutGroups, func(c *Cluster) error { return account(c).Console().SetDeletionProtection(publicBalancer, true) }},
		"keep out " + partnerRange: {awsWithGroups, func(c *Cluster) error {
			return account(c).Console().EditSecurityGroup("demo-x7k2p-apiserver-lb", 6443, onlyAdmin)
		}},
		"the masters would not let": {awsWithGroups, func(c *Cluster) error { return account(c).Console().EditSecurityGroup("demo-x7k2p-lb", 6443) }},
		"has the Cloud Armor policy corporate": {gcpGlobal, func(c *Cluster) error {
			return gcpProject(c).Console().AllowByPolicy("corporate", onlyAdmin)
		}},
	} {
		t.Run(says, func(t *testing.T) {
			scenario(t, row.options, func(g *WithT, c *Cluster) {
				g.Expect(row.prepare(c)).To(Succeed())
				before := c.Cloud.Inventory()
				c.Cloud.Calls().AfterEffect(func(sim.Call) {
					if changes := c.Changes(before); len(changes) > 0 {
						t.Errorf("it changed %v", changes)
					}
				})
				g.Expect(c.Apply(Restricted(partnerRange)).Err).To(MatchError(ContainSubstring(says)))
				Sleep(2 * time.Minute)
				g.Expect(c.Changes(before)).To(BeEmpty())
			})
		})
	}
}

func TestMistakesInTheAPIsList(t *testing.T) {
	scenario(t, awsWithGroups, func(g *WithT, c *Cluster) {
		g.Expect(c.Apply(Restricted([]string{}...))).To(Answer(422, "list at least one range"))
		g.Expect(c.Apply(Restricted("192.0.2.0/33"))).To(Answer(422, "allowedCIDRBlocks[0]"))
		g.Expect(c.Apply(Restricted("2001:db8::/32"))).To(Answer(400, "no IPv6 address"))
		alone := Restricted(AdminRange)
		alone.Spec.DefaultAPIServerIngress.Listening = ""
		g.Expect(c.Apply(alone)).To(Answer(422, "does nothing without it"))
		g.Expect(c.Cloud.Calls().Writes()).To(BeEmpty())
	})
	scenario(t, Options{Cloud: AWS(awssim.Options{Layout: sim.ClusterAPI, DualStack: true})}, func(g *WithT, c *Cluster) {
		c.Publish(Restricted("2001:db8:1::/48"))
		g.Expect(c.Reaches(sim.Client{IP: netip.MustParseAddr("2001:db8:1::7")}, "api")).To(BeTrue())
		g.Expect(c.Reaches(sim.Client{IP: netip.MustParseAddr("2001:db8:2::7")}, "api")).To(BeFalse())
		g.Expect(whoGetsIn(c)).To(Equal("vpc"))
	})
}

func TestRepairPutsTheAPIsListBack(t *testing.T) {
	everyone := netip.MustParsePrefix("0.0.0.0/0")
	for name, row := range map[string]struct {
		options Options
		drift   func(*Cluster) error
	}{
		"its rules are replaced": {awsWithGroups, func(c *Cluster) error { return account(c).Console().EditSecurityGroup(listGroup, 6443, everyone) }},
		"another port is opened": {awsWithGroups, func(c *Cluster) error { return account(c).Console().EditSecurityGroup(listGroup, 22, everyone) }},
		"a group is added": {awsWithoutGroups, func(c *Cluster) error {
			_, err := account(c).Console().AddSecurityGroup(publicBalancer, everyone)
			return err
		}},
		"the balancer is deleted":  {awsWithGroups, func(c *Cluster) error { return account(c).Console().DeleteBalancer(publicBalancer) }},
		"the deny rule is deleted": {gcpRegional, func(c *Cluster) error { return gcpProject(c).Console().DeleteFirewall("demo-x7k2p-api-deny") }},
		"the policy gets a rule":   {gcpGlobal, func(c *Cluster) error { return gcpProject(c).Console().AllowByPolicy("", everyone) }},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, row.options, func(g *WithT, c *Cluster) {
				c.Publish(Restricted(AdminRange))
				Sleep(2 * time.Minute)
				before := c.Cloud.Inventory()
				g.Expect(row.drift(c)).To(Succeed())
				g.Expect(c.Changes(before)).NotTo(BeEmpty())
				Sleep(10 * time.Minute)
				g.Expect(whoGetsIn(c)).To(Equal("bastion vpc"))
				g.Expect(c.Changes(before)).To(Or(BeEmpty(), ConsistOf(ContainSubstring("-ext-extra: was"))))
			})
		})
	}
}

func TestSomeoneElsesRuleBeforeTheAPIsListIsReported(t *testing.T) {
	scenario(t, awsWithGroups, func(g *WithT, c *Cluster) {
		paused := Annotated(Restricted(AdminRange), v1alpha1.AnnotationPaused, "true")
		c.Publish(paused)
		Sleep(time.Minute)
		id, err := account(c).Console().AddSecurityGroup(publicBalancer, netip.MustParsePrefix(partnerRange))
		g.Expect(err).NotTo(HaveOccurred())
		Sleep(2 * time.Minute)
		g.Expect(condition(c, paused, v1alpha1.ConditionAllowListEnforced)).To(And(
			HaveField("Status", metav1.ConditionFalse), HaveField("Message", ContainSubstring(id+" lets in "+partnerRange))))
		g.Expect(c.Apply(Annotated(paused, v1alpha1.AnnotationHold, "incident"))).To(Answer(200))
		g.Expect(whoGetsIn(c)).To(Equal("bastion vpc"))
	})
}

func TestAHoldLetsTheAPIsListOnlyShrink(t *testing.T) {
	held := func(o *v1alpha1.PublishingStrategy) v1alpha1.Object {
		return Annotated(o, v1alpha1.AnnotationHold, "incident")
	}
	inEveryLayout(t, func(g *WithT, c *Cluster) {
		c.Publish(Restricted(AdminRange, partnerRange))
		c.Publish(held(Restricted(AdminRange, partnerRange)))
		keepStrangersOut(c)
		for _, wider := range []*v1alpha1.PublishingStrategy{Strategy(public), Restricted("0.0.0.0/0"), Strategy(private)} {
			g.Expect(c.Apply(held(wider))).To(Answer(403, "it would let in 0.0.0.0/0"))
		}
		inject(c, "ListResourceRecordSets", sim.Unavailable)
		inject(c, "resourceRecordSets.list", sim.Unavailable)
		g.Expect(c.Apply(held(Restricted(AdminRange)))).To(Answer(200, "api"))
		Sleep(2 * time.Minute)
		g.Expect(whoGetsIn(c)).To(Equal("bastion vpc"), "DNS does not hold up an emergency")
	})
}

func TestALockdownEndsWithTheAPIsListAsItWas(t *testing.T) {
	for name, leave := range map[string]func(*Cluster){
		"claimed":   func(*Cluster) {},
		"paused":    func(c *Cluster) { c.Publish(Annotated(Restricted(AdminRange), v1alpha1.AnnotationPaused, "true")) },
		"unclaimed": func(c *Cluster) { NewWithT(c.T).Expect(c.Delete(Strategy(public))).To(Answer(200)) },
	} {
		t.Run(name, func(t *testing.T) {
			inEveryLayout(t, func(g *WithT, c *Cluster) {
				c.Publish(Restricted(AdminRange))
				leave(c)
				keepStrangersOut(c)
				c.Publish(Lockdown("incident"))
				g.Expect(whoGetsIn(c)).To(Equal("vpc"))
				g.Expect(c.Delete(Lockdown("incident"))).To(Answer(200))
				Sleep(10 * time.Minute)
				g.Expect(whoGetsIn(c)).To(Equal("bastion vpc"))
			})
		})
	}
}

func TestTheAPIsListLocksNobodyOut(t *testing.T) {
	options := awsWithGroups
	options.RequiredCIDRs = []string{AdminRange}
	scenario(t, options, func(g *WithT, c *Cluster) {
		c.Publish(Strategy(public))
		g.Expect(c.Apply(Restricted(partnerRange))).To(Answer(403, "must keep "+AdminRange))
		c.Publish(Strategy(private))
		g.Expect(c.Apply(Restricted(partnerRange))).To(Answer(403, "must keep "+AdminRange))
		c.Publish(Restricted(AdminRange, partnerRange))

		c.Publish(Scheme("rh-api", AdminRange))
		g.Expect(account(c).Console().FailHealthChecks("openshift-kube-apiserver/rh-api", true)).To(Succeed())
		g.Expect(c.Apply(Restricted(partnerRange))).To(Answer(403, "the admin endpoint is not working"))
		g.Expect(account(c).Console().FailHealthChecks("openshift-kube-apiserver/rh-api", false)).To(Succeed())
		c.Publish(Restricted(partnerRange))
		g.Expect(c.Delete(Scheme("rh-api"))).To(Answer(403, "leaves out "+AdminRange))
		c.Publish(Restricted(AdminRange))
		g.Expect(c.Delete(Scheme("rh-api"))).To(Answer(200))
	})
}

func TestAnObjectIsInFormat2OnlyWhileItHasAList(t *testing.T) {
	scenario(t, awsWithGroups, func(g *WithT, c *Cluster) {
		for _, row := range []struct {
			object v1alpha1.Object
			format int32
		}{{Strategy(public), 1}, {Restricted(AdminRange), 2}, {privateWithList(AdminRange), 2}, {Strategy(private), 1}} {
			c.Publish(row.object)
			var all storagev1.StoredObjectList
			g.Expect(c.World.Cluster.List(c.T.Context(), &all)).To(Succeed())
			g.Expect(all.Items).To(ConsistOf(HaveField("Format", row.format)))
		}
	})
}

func TestAListWrittenDuringALockdownLastsThoughItsObjectIsPaused(t *testing.T) {
	inEveryLayout(t, func(g *WithT, c *Cluster) {
		c.Publish(paused(Strategy(public)))
		c.Publish(Lockdown("incident"))
		keepStrangersOut(c)
		g.Expect(c.Apply(paused(Restricted(AdminRange)))).To(Answer(200))
		g.Expect(c.Delete(Lockdown("incident"))).To(Answer(200))
		Sleep(10 * time.Minute)
		g.Expect(whoGetsIn(c)).To(Equal("bastion vpc"))
	})
}

func TestARefusedWriteNeverOpensTheAPIToAll(t *testing.T) {
	inEveryLayout(t, func(g *WithT, c *Cluster) {
		c.Publish(Restricted(AdminRange))
		keepStrangersOut(c)
		g.Expect(c.HostCalls.AddRule(sim.Rule{Operation: "UpdateStoredObject", Fault: sim.Refuse})).To(Succeed())
		for _, open := range []v1alpha1.Object{Strategy(public), Restricted("0.0.0.0/0")} {
			g.Expect(c.Apply(open).Err).To(HaveOccurred())
			Sleep(2 * time.Minute)
			g.Expect(whoGetsIn(c)).To(Equal("bastion vpc"))
		}
	})
}

func TestALaggingReadKeepsNobodyOnTheAPIsList(t *testing.T) {
	scenario(t, awsWithGroups, func(g *WithT, c *Cluster) {
		c.Publish(Restricted(AdminRange))
		inject(c, "AuthorizeSecurityGroupIngress", sim.Lag)
		g.Expect(c.Apply(Restricted(AdminRange, partnerRange))).To(Answer(200))
		g.Expect(c.Apply(Restricted(AdminRange))).To(Answer(200))
		g.Expect(whoGetsIn(c)).To(Equal("bastion vpc"))
	})
}

func TestAnUnreadableListDoesNotStopAClose(t *testing.T) {
	inEveryLayout(t, func(g *WithT, c *Cluster) {
		c.Publish(Restricted(AdminRange))
		for _, read := range []string{"DescribeSecurityGroups", "firewalls.list", "securityPolicies.get"} {
			inject(c, read, sim.Unavailable)
		}
		g.Expect(c.Apply(privateWithList(AdminRange))).To(Answer(200))
		Sleep(time.Minute)
		g.Expect(whoGetsIn(c)).To(Equal("vpc"))
	})
}

func TestTheAPIsListIsFoundWithoutTheLedger(t *testing.T) {
	inEveryLayout(t, func(g *WithT, c *Cluster) {
		c.Publish(Restricted(AdminRange))
		g.Expect(c.Delete(Strategy(public))).To(Answer(200))
		g.Expect(c.World.Cluster.Delete(c.T.Context(), &storagev1.Ledger{ObjectMeta: metav1.ObjectMeta{Name: storagev1.LedgerName}})).To(Succeed())
		g.Expect(c.Apply(Strategy(public))).To(Answer(400, "restricted to "+AdminRange))
	})
}

func TestAListThatOutlivesItsObjectIsNotLiftedBySilenceOrAClose(t *testing.T) {
	inEveryLayout(t, func(g *WithT, c *Cluster) {
		g.Expect(c.Delete(c.Publish(Restricted(AdminRange)))).To(Answer(200))
		keepStrangersOut(c)
		g.Expect(c.Apply(Strategy(public))).To(Answer(400, "outlived its object", AdminRange))
		c.Publish(Strategy(private))
		g.Expect(c.Apply(Strategy(public))).To(Answer(400, "outlived its object", AdminRange))
		c.Publish(Restricted(AdminRange))
		g.Expect(c.Apply(Strategy(public))).To(Answer(400, "list 0.0.0.0/0"), "a responder may repeat the list")

		c.Cloud.Calls().AfterEffect(nil)
		c.Publish(Restricted("198.51.100.0/24"))
		c.Publish(Strategy(public))
		g.Expect(whoGetsIn(c)).To(Equal("bastion partner stranger vpc"))
	})
}

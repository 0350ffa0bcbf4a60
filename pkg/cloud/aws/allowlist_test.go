package aws

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	. "github.com/onsi/gomega"

	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

const office, home = "192.0.2.0/24", "198.51.100.7/32"

func fromOffice(protocol string, from, to int32) ec2types.IpPermission {
	return ec2types.IpPermission{
		IpProtocol: &protocol, FromPort: &from, ToPort: &to, IpRanges: []ec2types.IpRange{{CidrIp: new(office)}},
	}
}

func TestWhichRulesReachTheAPIAndWhichAreOurs(t *testing.T) {
	prefixList := fromOffice("tcp", 6443, 6443)
	prefixList.IpRanges, prefixList.PrefixListIds = nil, []ec2types.PrefixListId{{PrefixListId: new("pl-1")}}
	both := []string{office, "2001:db8::/32"}
	for name, tc := range map[string]struct {
		rule        ec2types.IpPermission
		reach, ours []string
		foreign     int
	}{
		"ours, in both families":     {apiPermissions(both)[0], both, both, 0},
		"ports that end at the API":  {fromOffice("tcp", 443, 6443), []string{office}, nil, 1},
		"ports that stop short":      {fromOffice("tcp", 443, 6442), nil, nil, 1},
		"all protocols ignore ports": {fromOffice("-1", -1, -1), []string{office}, nil, 1},
		"UDP":                        {fromOffice("udp", 6443, 6443), nil, nil, 1},
		"a prefix list":              {prefixList, []string{"pl-1"}, nil, 1},
	} {
		g, group := NewWithT(t), ec2types.SecurityGroup{IpPermissions: []ec2types.IpPermission{tc.rule}}
		g.Expect(apiSources([]ec2types.SecurityGroup{group})).To(Equal(tc.reach), name)
		g.Expect(newListGroup(group).ranges).To(Equal(tc.ours), name)
		g.Expect(newListGroup(group).foreign).To(HaveLen(tc.foreign), name)
	}
}

func TestRuleChangesLetInBeforeTheyShutOut(t *testing.T) {
	for name, tc := range map[string]struct {
		wanted cloud.APIAllowList
		steps  []string
	}{
		"no change":    {cloud.APIAllowList{Ranges: []string{office}}, nil},
		"an addition":  {cloud.APIAllowList{Ranges: []string{home, office}}, []string{"authorize"}},
		"a swap":       {cloud.APIAllowList{Ranges: []string{home}}, []string{"authorize", "revoke"}},
		"an emergency": {cloud.APIAllowList{Ranges: []string{home}, Urgent: true}, []string{"revoke", "authorize"}},
	} {
		a := &apiBalancers{provider: &provider{}}
		a.wanted, a.listGroup = &tc.wanted, &listGroup{ranges: []string{office}}
		var steps []string
		for _, step := range a.ruleChanges() {
			steps = append(steps, step.ID)
		}
		NewWithT(t).Expect(steps).To(Equal(tc.steps), name)
	}
}

func TestOnlyAGroupThatTheClusterOwnsIsTakenUp(t *testing.T) {
	type options = func(*ec2.Options)
	for tag, ours := range map[[2]string]bool{
		{"kubernetes.io/cluster/demo", "owned"}:   true,
		{"kubernetes.io/cluster/demo", "shared"}:  false,
		{"kubernetes.io/cluster/demo-2", "owned"}: false,
	} {
		a := &apiBalancers{provider: &provider{facts: cluster.Facts{InfraName: "demo"}}, internal: &balancer{}}
		a.wanted = &cloud.APIAllowList{Ranges: []string{office}}
		found := []ec2types.SecurityGroup{{Tags: []ec2types.Tag{{Key: &tag[0], Value: &tag[1]}}}}
		a.network.describeSecurityGroups = func(
			context.Context, *ec2.DescribeSecurityGroupsInput, ...options,
		) (*ec2.DescribeSecurityGroupsOutput, error) {
			return &ec2.DescribeSecurityGroupsOutput{SecurityGroups: found}, nil
		}
		g := NewWithT(t)
		g.Expect(a.readListGroup(t.Context()) == nil).To(Equal(ours), "%v", tag)
		g.Expect(a.listGroup != nil).To(Equal(ours), "%v", tag)
	}
}

func TestABlueprintNeverHasTheAllowListsGroup(t *testing.T) {
	for name, tc := range map[string]struct {
		earlier *blueprint
		want    []string
	}{
		"the earlier groups stay":      {&blueprint{SecurityGroups: []string{"sg-owner"}}, []string{"sg-owner"}},
		"a balancer that had none":     {&blueprint{}, nil},
		"a lost ledger":                {nil, []string{"sg-installer"}},
		"an earlier one that has ours": {&blueprint{SecurityGroups: []string{"sg-list"}}, []string{"sg-installer"}},
	} {
		a := &apiBalancers{
			ledger: new(json.RawMessage), memory: memory{Blueprint: tc.earlier, Restriction: &restrictionMemory{}},
			internal: &balancer{SecurityGroups: []string{"sg-installer"}},
			public:   &balancer{ARN: "public", TargetGroup: "masters", SecurityGroups: []string{"sg-list"}},
			tags:     map[string]map[string]string{"public": {}}, restriction: restriction{listGroup: &listGroup{id: "sg-list"}},
		}
		a.Remember(true)
		g := NewWithT(t)
		stored, err := parseMemory(*a.ledger)
		g.Expect(err).NotTo(HaveOccurred(), name)
		g.Expect(stored.Blueprint.TargetGroup).To(Equal("masters"), name)
		g.Expect(stored.Blueprint.SecurityGroups).To(Equal(tc.want), name)
	}
}

// The times are long past, so a plan that read the clock would take every miss for proof.
func TestAReadThatMissesANewGroupProvesNothing(t *testing.T) {
	created := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	for later, first := range map[time.Duration]string{time.Second: "await-list-group", time.Minute: "check-allow-list"} {
		a := &apiBalancers{provider: &provider{}, readAt: created.Add(later)}
		a.wanted, a.memory.Restriction = &cloud.APIAllowList{Ranges: []string{office}}, &restrictionMemory{Created: created}
		g, plan := NewWithT(t), publish.Plan{}
		g.Expect(a.PlanAllowList(&plan)).To(Succeed())
		g.Expect(plan.Steps).To(HaveExactElements(HaveField("ID", first)))
	}
}

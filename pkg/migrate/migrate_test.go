package migrate

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
)

func intentFrom(t *testing.T, spec string) declaration {
	t.Helper()
	if spec == "" {
		return ""
	}
	data, err := yaml.YAMLToJSON([]byte("spec: " + spec))
	if err != nil {
		t.Fatal(err)
	}
	parsed, err := parseIntent(data)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestMergeKeepsWritesFromBothSidesOfASwitch(t *testing.T) {
	for name, c := range map[string]struct{ base, earlier, later, want string }{
		"only before":           {"{a: 1}", "{a: 2}", "{a: 1}", "{a: 2}"},
		"only after":            {"{a: 1}", "{a: 1}", "{a: 3}", "{a: 3}"},
		"different fields":      {"{a: 1, b: 1}", "{a: 2, b: 1}", "{a: 1}", "{a: 2}"},
		"the same field":        {"{a: 1}", "{a: 2}", "{a: 3}", "{a: 3}"},
		"created on both sides": {"", "{a: 2}", "{b: 3}", "{b: 3}"},
		"deleted before":        {"{a: 1}", "", "{a: 1}", ""},
		"deleted, then changed": {"{a: 1}", "", "{a: 3}", "{a: 3}"},
		"changed, then deleted": {"{a: 1}", "{a: 2}", "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			base, earlier, got := intentFrom(t, c.base), intentFrom(t, c.earlier), intentFrom(t, c.later)
			// A run that is killed after its merge merges again.
			for range 2 {
				var err error
				if got, err = merge(base, earlier, got); err != nil || got != intentFrom(t, c.want) {
					t.Fatalf("got %s, %v; want %s", got, err, c.want)
				}
			}
		})
	}
}

func TestDowngrade(t *testing.T) {
	const router = "dnsName: shop.demo.test, default: false, certificate: {}"
	for name, c := range map[string]struct {
		object                 v1alpha1.Object
		from, want, loss, risk string
	}{
		"spellings that would read as external": {
			object: &v1alpha1.PublishingStrategy{},
			from:   `spec: {defaultAPIServerIngress: {listening: " Internal"}, applicationIngress: [{dnsName: "*.Shop", listening: INTERNAL, type: nlb}]}`,
			want:   "{defaultAPIServerIngress: {listening: internal}, applicationIngress: [{" + router + ", listening: internal, type: NLB}]}",
			loss:   "rewritten",
		},
		"nested forms": {
			object: &v1alpha1.PublishingStrategy{},
			from:   `spec: {applicationIngress: [{dnsName: "*.shop", certificate: {secretRef: {name: tls}}, routeSelector: {labelSelector: {matchLabels: {a: b}}}}]}`,
			want:   "{defaultAPIServerIngress: {}, applicationIngress: [{dnsName: shop.demo.test, default: false, certificate: {name: tls}, routeSelector: {matchLabels: {a: b}}}]}",
			loss:   "rewritten",
		},
		"the old wording": {
			object: &v1alpha1.PublishingStrategy{},
			from:   "spec: {applicationIngress: [{" + router + ", routeSelector: {}}]}",
			want:   "{defaultAPIServerIngress: {}, applicationIngress: [{" + router + ", routeSelector: {}}]}",
		},
		"a router's allow-list": {
			object: &v1alpha1.PublishingStrategy{},
			from:   "spec: {applicationIngress: [{" + router + ", allowedCIDRBlocks: [192.0.2.0/24]}]}",
			want:   "{defaultAPIServerIngress: {}, applicationIngress: [{" + router + "}]}",
			loss:   "rewritten", risk: "drops allowedCIDRBlocks",
		},
		"the API's allow-list": {
			object: &v1alpha1.PublishingStrategy{},
			from:   "spec: {defaultAPIServerIngress: {listening: external, allowedCIDRBlocks: [192.0.2.0/24]}}",
			want:   "{defaultAPIServerIngress: {listening: external}, applicationIngress: []}",
			loss:   "rewritten", risk: "the API could be opened to everyone",
		},
		"NGINX": {
			object: &v1alpha1.PublishingStrategy{},
			from:   "spec: {applicationIngress: [{" + router + ", controller: nginx}]}",
			want:   "{defaultAPIServerIngress: {}, applicationIngress: []}",
			loss:   "stays up unmanaged",
		},
		"a Gateway": {
			object: &v1alpha1.PublishingStrategy{},
			from:   "spec: {applicationIngress: [{" + router + ", controller: gateway, gatewayClassName: istio}]}",
			want:   "{defaultAPIServerIngress: {}, applicationIngress: []}",
			loss:   "does not know Gateway",
		},
		"a pause that keeps the API private": {
			object: &v1alpha1.PublishingStrategy{},
			from: `{metadata: {annotations: {` + v1alpha1.AnnotationPaused + `: "true"}}, spec: {defaultAPIServerIngress: {listening: external}},
				status: {endpoints: [{name: api, wantedScope: external, scope: internal}]}}`,
			want: "{defaultAPIServerIngress: {listening: external}, applicationIngress: []}",
			loss: "will act on its spec", risk: "api is not exposed as its spec says",
		},
		"temporary access and bare addresses": {
			object: &v1alpha1.APIScheme{},
			from:   "spec: {managementAPIServerIngress: {enabled: true, dnsName: RH-API, allowedCIDRBlocks: [192.0.2.7]}, temporaryAccess: [{cidr: 198.51.100.1}]}",
			want:   "{managementAPIServerIngress: {enabled: true, dnsName: rh-api, allowedCIDRBlocks: [192.0.2.7/32]}}",
			loss:   "198.51.100.1 is no longer let in",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if err := yaml.UnmarshalStrict([]byte(c.from), c.object); err != nil {
				t.Fatal(err)
			}
			d := downgraded(c.object, cluster.Facts{Domain: "demo.test"})
			if got, err := declarationOf(d.object); err != nil || got != intentFrom(t, c.want) || v1alpha1.IsPaused(d.object) {
				t.Errorf("got %s, %v; want %s, and no pause", got, err, c.want)
			}
			expectMention(t, d.losses, c.loss)
			expectMention(t, d.risks, c.risk)
		})
	}
}

func expectMention(t *testing.T, remarks []string, want string) {
	t.Helper()
	if !strings.Contains(strings.Join(remarks, "\n"), want) || want == "" && len(remarks) > 0 {
		t.Errorf("got the remarks %q, want %q", remarks, want)
	}
}

func TestUnlistedFindsTheRoutersThatTheOldOperatorWouldDelete(t *testing.T) {
	strategy := &v1alpha1.PublishingStrategy{}
	if err := json.Unmarshal([]byte(`{"spec":{"applicationIngress":[{"dnsName":"shop.demo.test"}]}}`), strategy); err != nil {
		t.Fatal(err)
	}
	if got := unlisted(strategy, []string{"shop", "blog"}); len(got) != 1 || got[0] != "blog" {
		t.Errorf("got %v, want only blog", got)
	}
}

func TestTheNextApplyIsForeseen(t *testing.T) {
	strategies := (&Job{}).newKinds()[1]
	const applied = `{"spec":{"applicationIngress":[{"dnsName":"shop","certificate":{}}]}}`
	for spec, want := range map[string]bool{
		"{applicationIngress: [{dnsName: shop, certificate: {}}]}":                                                 false,
		"{applicationIngress: [{dnsName: shop, certificate: {}}], defaultAPIServerIngress: {listening: internal}}": false,
		"{applicationIngress: [{dnsName: shop, certificate: {}, listening: internal}]}":                            true,
		"{applicationIngress: [{dnsName: blog, certificate: {}}]}":                                                 true,
	} {
		object := &v1alpha1.PublishingStrategy{}
		object.Annotations = map[string]string{corev1.LastAppliedConfigAnnotation: applied}
		if err := yaml.UnmarshalStrict([]byte(spec), &object.Spec); err != nil {
			t.Fatal(err)
		}
		if got := strategies.lagsBehindLastApply(object); got != want {
			t.Errorf("%s: got %t, want %t", spec, got, want)
		}
	}
}

func TestAccessIsLiveUntilItHasLeftTheAllowList(t *testing.T) {
	scheme := &v1alpha1.APIScheme{}
	if err := yaml.UnmarshalStrict([]byte(`
spec:
  managementAPIServerIngress: {allowedCIDRBlocks: [192.0.2.4/32]}
  temporaryAccess:
  - {cidr: 192.0.2.1, expires: "2031-01-01T00:00:00Z", reason: unexpired}
  - {cidr: 192.0.2.2, expires: "2029-01-01T00:00:00Z", reason: overdue}
  - {cidr: 192.0.2.3, expires: "2029-01-01T00:00:00Z", reason: ended}
  - {cidr: 192.0.2.4, expires: "2029-01-01T00:00:00Z", reason: made permanent}
status: {endpoints: [{allowedCIDRBlocks: [192.0.2.2/32, 192.0.2.4/32]}]}`), scheme); err != nil {
		t.Fatal(err)
	}
	if got := liveAccess(scheme, time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)); len(got) != 2 || got[0].Reason != "unexpired" || got[1].Reason != "overdue" {
		t.Errorf("got %v, want the unexpired entry and the overdue one", got)
	}
}

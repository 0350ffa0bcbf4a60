package ingress

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/yaml"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/apis/cloudingress/validation"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

const legacyOff = v1alpha1.LabelLegacyIngressSupport

// on describes a cluster. An empty release is plain Kubernetes.
func on(platform configv1.PlatformType, release string) cluster.Facts {
	facts := cluster.Facts{Platform: platform, Domain: "c.test", DNS: configv1.DNSSpec{PublicZone: &configv1.DNSZone{ID: "Z"}}}
	if release != "" {
		facts.OpenShift, facts.Version, facts.AppsDomain = true, version.MustParseGeneric(release), "apps.c.test"
	}
	return facts
}

func listing(t *testing.T, list, label string) *v1alpha1.PublishingStrategy {
	t.Helper()
	var ps v1alpha1.PublishingStrategy
	if err := yaml.UnmarshalStrict([]byte(list), &ps.Spec.ApplicationIngress); err != nil {
		t.Fatal(err)
	}
	if label != "" {
		ps.Labels = map[string]string{label: "false"}
	}
	if errs := append(validation.ValidatePublishingStrategy(&ps), validation.ValidatePublishingStrategyOn(&ps, "c.test")...); len(errs) > 0 {
		t.Fatal(errs)
	}
	return &ps
}

func TestClaims(t *testing.T) {
	aws := on("AWS", "4.18")
	ranges := func(count int) string {
		var list []string
		for i := range count {
			list = append(list, fmt.Sprintf("10.0.0.%d", i))
		}
		return "[{default: true, allowedCIDRBlocks: [" + strings.Join(list, ",") + "]}]"
	}
	const plain, yields = "ingress/default: external, *.apps.c.test", "ingress/default yields: handed back"
	for name, tc := range map[string]struct {
		facts                    cluster.Facts
		list, label              string
		claims, warning, refusal string
	}{
		"defaults":             {facts: aws, list: "[{default: true}]", claims: plain},
		"empty list":           {facts: on("AWS", "4.13"), list: "[]", claims: yields},
		"empty list, 4.12":     {facts: on("AWS", "4.12"), list: "[]"},
		"empty list, plain":    {facts: on("AWS", ""), list: "[]"},
		"label":                {facts: on("AWS", "4.13"), list: "[{default: true}]", label: legacyOff, claims: yields, warning: "not managed"},
		"prefixed label":       {facts: aws, list: "[]", label: v1alpha1.LabelLegacyIngressSupportPrefixed, claims: yields},
		"label, 4.12":          {facts: on("AWS", "4.12"), list: "[{default: true}]", label: legacyOff, claims: plain},
		"label and NGINX":      {facts: aws, list: `[{dnsName: "*.a", controller: NGINX}]`, label: legacyOff, claims: "ingress/a: external, NGINX, *.a.c.test; " + yields},
		"native on plain":      {facts: on("GCP", ""), list: "[{default: true, listening: internal}]", claims: "ingress/default: internal, NGINX, *.apps.c.test"},
		"another domain":       {facts: aws, list: "[{dnsName: a.other.test}]", claims: "ingress/a: external, *.a.other.test", warning: "DNS for *.a.other.test is not managed"},
		"NLB on GCP":           {facts: on("GCP", "4.18"), list: "[{default: true, type: NLB}]", claims: plain, warning: "only AWS"},
		"at the quota":         {facts: aws, list: ranges(20), claims: plain + ", from 20 ranges"},
		"past the quota":       {facts: aws, list: ranges(21), claims: plain + ", from 21 ranges", warning: "quota fits 20"},
		"no quota":             {facts: on("GCP", "4.18"), list: ranges(21), claims: plain + ", from 21 ranges"},
		"ranges, 4.11":         {facts: on("AWS", "4.11"), list: ranges(1), refusal: "from 4.12"},
		"OpenShift on plain":   {facts: on("AWS", ""), list: "[{default: true, controller: OpenShift}]", refusal: "not OpenShift"},
		"NGINX as the default": {facts: aws, list: "[{default: true, controller: NGINX}]", refusal: "an ingress of its own"},
		"selector on plain":    {facts: on("AWS", ""), list: "[{default: true, routeSelector: {matchLabels: {a: b}}}]", refusal: "routeSelector"},
		"NGINX's name":         {facts: on("AWS", ""), list: `[{dnsName: "*.1a"}]`, refusal: "start with a letter"},
		"internal, no cloud":   {facts: on("None", ""), list: "[{default: true, listening: internal}]", refusal: "cannot be internal"},
	} {
		t.Run(name, func(t *testing.T) {
			claims, warnings, err := Claims(listing(t, tc.list, tc.label), tc.facts)
			if _, refused := errors.AsType[*publish.Refusal](err); refused != (tc.refusal != "") || (err != nil && !strings.Contains(err.Error(), tc.refusal)) {
				t.Fatalf("error %v, want %q", err, tc.refusal)
			}
			var described []string
			for _, claim := range claims {
				described = append(described, fmt.Sprintf("%s%s: %s", claim.Key, map[bool]string{true: " yields"}[claim.Yields], Describe(claim.Goal)))
			}
			if got := strings.Join(described, "; "); got != tc.claims {
				t.Errorf("claims %q, want %q", got, tc.claims)
			}
			if got := strings.Join(warnings, "; "); (got == "") != (tc.warning == "") || !strings.Contains(got, tc.warning) {
				t.Errorf("warnings %q, want %q", got, tc.warning)
			}
		})
	}
}

func TestEquivalentSpellingsGiveEqualGoals(t *testing.T) {
	const in, exists = "{key: t, operator: In, values: [x, z]}", "{key: u, operator: Exists}"
	spellings := [][]string{
		{"dnsName: shop.c.test", `dnsName: "*.shop"`, `dnsName: " *.SHOP.c.test. "`},
		{"", "listening: external", `listening: " External "`},
		{"type: Classic", "type: classic"},
		{"", "default: false"},
		{"", "controller: openshift"},
		{"certificate: {name: tls}", "certificate: {secretRef: {name: tls}}", `certificate: {name: " tls", namespace: other, secretRef: {name: tls}}`},
		{"allowedCIDRBlocks: [10.0.0.0/8, 192.0.2.1/32]", `allowedCIDRBlocks: [" 10.9.9.9/8", 192.0.2.1, 10.0.0.0/8]`},
		{
			"routeSelector: {matchExpressions: [" + in + "," + exists + "]}",
			"routeSelector: {matchLabels: {}, labelSelector: {matchExpressions: [" + exists + ", {key: t, operator: In, values: [z, x, z]}]}}",
		},
	}
	random := rand.New(rand.NewPCG(5, 5))
	var first []publish.Claim
	for range 300 {
		entry := "-"
		for _, forms := range spellings {
			entry += "\n  " + forms[random.IntN(len(forms))]
		}
		ps := listing(t, entry, "")
		typed := ps.DeepCopy()
		claims, _, err := Claims(ps, on("AWS", "4.18"))
		if first == nil {
			first = claims
		}
		if err != nil || len(claims) != 1 || !reflect.DeepEqual(claims, first) || !reflect.DeepEqual(ps, typed) {
			t.Fatalf("%s\ngives %v, %v; want %v, and the spec as typed", entry, claims, err, first)
		}
	}
}

func TestParting(t *testing.T) {
	const all = `[{default: true}, {dnsName: "*.a"}, {dnsName: "*.b", controller: NGINX}]`
	type goals = map[publish.Key]publish.Goal
	for name, tc := range map[string]struct {
		release, old, updated, label string
		want                         goals
	}{
		"all kept":               {"4.18", all, all, "", goals{}},
		"all dropped":            {"4.18", all, "[]", "", goals{"ingress/default": handBack, "ingress/a": remove, "ingress/b": remove}},
		"another controller":     {"4.18", `[{dnsName: "*.a"}]`, `[{dnsName: "*.a", controller: NGINX}]`, "", goals{}},
		"labelled":               {"4.13", all, all, legacyOff, goals{"ingress/default": handBack}},
		"labelled and dropped":   {"4.13", all, "[]", legacyOff, goals{"ingress/default": handBack, "ingress/b": remove}},
		"labelled, 4.12":         {"4.12", all, "[{default: true}]", legacyOff, goals{"ingress/a": remove, "ingress/b": remove}},
		"second labelled, 4.12":  {"4.12", "[{default: true}]", all, legacyOff, nil},
		"NGINX default on plain": {"", "[{default: true}]", "[]", "", goals{"ingress/default": remove}},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := Released(listing(t, tc.old, ""), listing(t, tc.updated, tc.label), on("AWS", tc.release))
			if (err != nil) != (tc.want == nil) || !maps.Equal(got, tc.want) {
				t.Errorf("got %v, %v; want %v", got, err, tc.want)
			}
		})
	}
}

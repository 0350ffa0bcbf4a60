package ingress

import (
	"cmp"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/router"
)

// Widens gives the reasons why to is more exposed than from. A from that is empty or unreadable counts as no router.
func Widens(from, to publish.Goal) []string {
	if to == "" {
		return nil
	}
	after, err := publish.ParseGoal[router.Goal](to)
	if err != nil {
		return []string{err.Error()}
	}
	before, _ := publish.ParseGoal[router.Goal](from)
	host, public := "*."+after.Domain, after.Scope == v1alpha1.External
	switch isNew := !before.Exists() || before.Controller != after.Controller; {
	case !after.Exists():
		return nil
	case isNew && public:
		return []string{"a new public router serves " + host}
	case !before.Exists() || (!public && before.Scope == v1alpha1.External):
		return nil // Leaving the internet outweighs whatever else changes.
	}
	var reasons []string
	if public && before.Scope != v1alpha1.External {
		reasons = append(reasons, "the router for "+host+" becomes public")
	}
	if !router.RangesWithin(firstList(after.Ranges, before.OthersRanges), firstList(before.Ranges, before.OthersRanges)) {
		reasons = append(reasons, "the allow-list of "+host+" admits more addresses")
	}
	if public && !router.SelectorWithin(after.Selector, before.Selector) {
		reasons = append(reasons, "the route selector of "+host+" may make more Routes public")
	}
	return reasons
}

func firstList(preferred, fallback []string) []string {
	if len(preferred) > 0 {
		return preferred
	}
	return fallback
}

// Describe puts a goal in a few words, for history.
func Describe(goal publish.Goal) string {
	parsed, err := publish.ParseGoal[router.Goal](goal)
	switch {
	case goal == "":
		return "not managed"
	case err != nil:
		return "unreadable"
	case parsed.Intent == router.Removed:
		return "removed"
	case parsed.Intent == router.HandedBack:
		return "handed back"
	}
	words := []string{string(cmp.Or(parsed.Scope, v1alpha1.External))}
	add := func(applies bool, word string) {
		if applies {
			words = append(words, word)
		}
	}
	add(parsed.Controller == v1alpha1.NGINX, string(v1alpha1.NGINX))
	add(parsed.Type == v1alpha1.NLB, string(v1alpha1.NLB))
	add(parsed.Domain != "", "*."+parsed.Domain)
	add(parsed.Certificate != "", "certificate "+parsed.Certificate)
	add(parsed.Selector != nil, "routes "+metav1.FormatLabelSelector(parsed.Selector))
	add(len(parsed.Ranges) == 1, "from "+strings.Join(parsed.Ranges, ""))
	add(len(parsed.Ranges) > 1, fmt.Sprintf("from %d ranges", len(parsed.Ranges)))
	return strings.Join(words, ", ")
}

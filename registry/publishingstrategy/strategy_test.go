package publishingstrategy

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

func TestGoingPrivateNeedsOneWorkingAdminEndpoint(t *testing.T) {
	type reports = map[publish.Key]*publish.Report
	working, broken := &publish.Report{Serving: true}, &publish.Report{}
	for name, test := range map[string]struct {
		reports  reports
		locksOut bool
	}{
		"none is wanted":        {reports: reports{}},
		"it is broken":          {reports: reports{"admin/a": broken}, locksOut: true},
		"it could not be read":  {reports: reports{"admin/a": nil}, locksOut: true},
		"one of two works":      {reports: reports{"admin/a": broken, "admin/b": working}},
		"it is private already": {reports: reports{"admin/a": broken, "api": {Scope: v1alpha1.Internal}}},
	} {
		t.Run(name, func(t *testing.T) {
			var admins []publish.Claim
			seen := map[publish.Key]publish.Observation{}
			for key, report := range test.reports {
				seen[key] = publish.Observation{Result: publish.Result{Report: report}}
				if key.Family() == "admin" {
					admins = append(admins, publish.Claim{Key: key})
				}
			}
			closed := &v1alpha1.PublishingStrategy{}
			closed.Spec.DefaultAPIServerIngress.Listening = v1alpha1.Internal
			locksOut := (&strategy{}).lockoutGuard(t.Context(), nil, closed, false)
			NewWithT(t).Expect(locksOut(admins, seen) != "").To(Equal(test.locksOut))
		})
	}
}

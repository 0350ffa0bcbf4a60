package lockdown

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/registry/commit"
)

func TestOnlyADeleteWidens(t *testing.T) {
	because := func(reason string) object { return &v1alpha1.Lockdown{Spec: v1alpha1.LockdownSpec{Reason: reason}} }
	for name, test := range map[string]struct {
		write *commit.Write
		want  commit.Effects
	}{
		"create":       {&commit.Write{New: because("leak")}, commit.Effects{Remarks: []string{"locked down: leak"}}},
		"a new reason": {&commit.Write{Old: because("leak"), New: because("drill")}, commit.Effects{Remarks: []string{"reason: drill"}}},
		"no change":    {&commit.Write{Old: because("leak"), New: because("leak")}, commit.Effects{}},
		"delete":       {&commit.Write{Old: because("leak")}, commit.Effects{Widens: []string{"the Lockdown ends: leak"}}},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(new(strategy).Effects(t.Context(), test.write)).To(Equal(test.want))
		})
	}
}

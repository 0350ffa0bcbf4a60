package endpoint

import (
	"testing"

	. "github.com/onsi/gomega"

	storagev1 "github.com/cloud-ingress/apiserver/apis/storage/v1"
)

func TestEdit(t *testing.T) {
	wide, narrow, narrowest := adminGoal(office, home), adminGoal(office), adminGoal(half)
	edited, byHand := storagev1.Edit{Before: string(wide)}, storagev1.Edit{Before: string(wide), ByHand: true}
	for name, tc := range map[string]struct {
		edit       Edit
		takesBack  bool
		remembered storagev1.Edit
	}{
		"a narrowing":                {edit: Edit{Old: wide, New: narrow, Found: wide}, remembered: edited},
		"a second one":               {edit: Edit{Old: narrow, New: narrowest, Found: narrow, Earlier: edited}, remembered: edited},
		"a widening":                 {edit: Edit{Old: narrow, New: wide, Found: narrow, Widens: true}},
		"a removal":                  {edit: Edit{Old: wide, Found: wide, Removes: true}, remembered: edited},
		"its return":                 {edit: Edit{New: wide, Found: noAdmin, Paused: true, Earlier: edited}},
		"letting go, unread":         {edit: Edit{Old: wide, Paused: true}, remembered: edited},
		"new temporary access":       {edit: Edit{Old: narrowest, New: narrow, Found: narrowest, Paused: true, Grants: true, Earlier: byHand}},
		"one that was done by hand":  {edit: Edit{Old: wide, New: narrow, Found: narrow, Paused: true}, remembered: byHand},
		"an emergency, unread":       {edit: Edit{Old: wide, New: narrow, Paused: true, Held: true}, remembered: byHand},
		"a sync after an edit alone": {edit: Edit{Old: narrow, New: wide, Found: narrow, Paused: true, Earlier: edited}},
		"a sync after both":          {edit: Edit{Old: narrow, New: wide, Found: narrow, Paused: true, Earlier: byHand}, takesBack: true},
		"a sync finds it narrowed":   {edit: Edit{Old: narrow, New: wide, Found: narrowest, Paused: true, Earlier: edited}, takesBack: true},
		"a sync finds it reopened":   {edit: Edit{Old: narrow, New: wide, Found: wide, Paused: true, Earlier: byHand}},
		"a sync that resumes":        {edit: Edit{Old: narrow, New: wide, Found: narrow, Earlier: byHand}},
		"more than there was":        {edit: Edit{Old: narrow, New: adminGoal("0.0.0.0/0"), Found: narrow, Widens: true, Paused: true, Earlier: byHand}},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			tc.edit.Key = adminKey
			g.Expect(tc.edit.TakesBack()).To(Equal(tc.takesBack))
			g.Expect(tc.edit.Remember()).To(Equal(tc.remembered))
		})
	}
}

package demo

import (
	"errors"
	"fmt"

	"github.com/cloud-ingress/apiserver/pkg/sandbox"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
)

// exposure says whether the API and the default router are public, and whether the admin endpoint is open.
type exposure struct{ public, admin bool }

func (d *demo) showExposure(want exposure) error {
	d.note("Who can reach what (%s is on the admin endpoint's allow-list):", sandbox.AllowListed.IP)
	d.printf("%s", d.cluster.ReachTable(sandbox.AllowListed.IP))
	problems := []error{
		d.expectReach(sandbox.Internet, sandbox.AdminAPI, false),
		d.expectReach(sandbox.AllowListed, sandbox.AdminAPI, want.admin),
	}
	for _, endpoint := range []sandbox.Endpoint{sandbox.API, sandbox.Apps} {
		problems = append(problems,
			d.expectReach(sandbox.Internet, endpoint, want.public),
			d.expectReach(sandbox.AllowListed, endpoint, want.public),
			d.expectReach(sandbox.VPC, endpoint, true))
	}
	return errors.Join(problems...)
}

func (d *demo) expectReach(from sim.Client, to sandbox.Endpoint, want bool) error {
	if verdict := d.cluster.Reach(from, to); verdict.Reached != want {
		return fmt.Errorf("%s reaches %s: %t (%s), want %t", from.IP, to.Name, verdict.Reached, verdict.Why, want)
	}
	return nil
}

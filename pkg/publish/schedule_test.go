package publish

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
)

func TestWhatMayStillBeTooOpenPassesTheGate(t *testing.T) {
	const key = Key("admin/rh-api")
	var (
		ordinary   = target{key: key}
		urgent     = target{key: key, urgent: true}
		recovering = target{key: key, recovering: true}
	)
	passes := func(s *schedule, wanted target) bool {
		time.Sleep(time.Minute)
		return s.due(map[Key]target{key: wanted}, nil)[0].closing
	}
	for name, test := range map[string]func(*WithT, *schedule){
		"a resync does not": func(g *WithT, s *schedule) { g.Expect(passes(s, ordinary)).To(BeFalse()) },
		"an undo does":      func(g *WithT, s *schedule) { g.Expect(passes(s, recovering)).To(BeTrue()) },
		"an expiry does until a read has confirmed it": func(g *WithT, s *schedule) {
			g.Expect(passes(s, urgent)).To(BeTrue())
			s.reschedule(&run{target: urgent, err: errors.New("throttled")}, false, time.Hour)
			g.Expect(passes(s, ordinary)).To(BeTrue())
			s.reschedule(&run{target: ordinary, view: &view{}}, false, 0)
			g.Expect(passes(s, ordinary)).To(BeFalse())
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(NewWithT(t), newSchedule(time.Minute)) })
		})
	}
}

func TestRepairBacksOffAChangeThatNeverLasts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, s, router := NewWithT(t), newSchedule(time.Minute), target{key: "ingress/default"}
		s.due(map[Key]target{router.key: router}, nil)
		waiting := Plan{Steps: []Step{Pending("a new Service")}}
		for range maxRepeats + persistentFailures {
			s.reschedule(&run{target: router, view: &view{}, plan: waiting, done: []string{"delete the Service"}}, true, 0)
		}
		s.markDue("ingress")
		g.Expect(s.slots[router.key].next).To(BeTemporally(">", time.Now()), "an event no longer starts the next round")
	})
}

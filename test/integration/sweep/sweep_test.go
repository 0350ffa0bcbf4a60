// Package sweep_test tries to break the server's promises. It records the calls of each
// transition, makes each call go wrong in each way, and judges by the simulated world.
//
// Every call meets a refusal, a throttle and a hang, each once and on every retry, and an outage of the whole cloud
// or cluster. A write also meets a lost reply, and a crash before and after it. A write to the cloud is followed by
// reads that lag, and one to the cluster may arrive after its reply. The stand-in operators read from lagging caches.
//
// TestSweep backs every promise in docs/guarantees.md. These tests add what one fault in one write cannot show:
//   - Success means done: TestPrivateAgain*, TestPublicAgainWhileTheBalancerIsGoingAway,
//     TestPrivateIsRestatedAfterAnOpeningHasCrashed, TestTheClientDiesWithTheBalancerThatItCloses.
//   - A refusal means unchanged: TestAnUnansweredCommitArrivesAfterTheUndo, TestACreateFailsHalfWay,
//     TestTheBudgetRunsOutDuringTheUndo.
//   - No crash leaves it half done: TestStorms, TestACrashWhileTheMachineSetIsSuspended, TestAPausedLockHolderWakesUp,
//     TestABackingObjectCannotBeRead, TestBackingObjectsAreRestoredFromABackup.
//   - Nothing else is touched: TestEveryMasterIsReplacedWhileTheAPIIsPrivate, TestTheNamespaceIsDeleted.
//
// Drift, and a machine set whose operator stalls, are tested in test/integration/scenarios.
package sweep_test

import (
	"flag"
	"fmt"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	"k8s.io/klog/v2"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/machines"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
)

var (
	seed       = flag.Uint64("seed", 1, "picks the storms, and the fault at each call")
	everyFault = flag.Bool("every-fault", false, "play every fault at every call, which takes most of an hour")
)

// tally is what the sweep covered. A scenario is missed if jitter kept each of its runs from making the call.
var tally struct{ transitions, calls, scenarios, shared, missed atomic.Int64 }

// maxMissed is the scenarios of a few calls that only rare jitter brings about.
const maxMissed = 100

func TestMain(m *testing.M) {
	klog.SetLogger(logr.Discard())
	// Each world is small and short-lived, so the default pace would spend a third of the time on collecting.
	debug.SetGCPercent(800)
	code := m.Run()
	fmt.Printf("swept %d transitions, %d calls and %d scenarios, of which %d were the same run as another and %d never came to their call\n",
		tally.transitions.Load(), tally.calls.Load(), tally.scenarios.Load(), tally.shared.Load(), tally.missed.Load())
	os.Exit(code)
}

func TestSweep(t *testing.T) {
	t.Parallel()
	t.Cleanup(func() {
		NewWithT(t).Expect(tally.missed.Load()).To(BeNumerically("<=", maxMissed), "too many faults were never injected")
	})
	for _, tr := range transitions() {
		t.Run(strings.ReplaceAll(tr.name, "/", ":"), func(t *testing.T) {
			t.Parallel()
			clean := record(t, tr)
			tally.transitions.Add(1)
			for _, site := range sitesOf(t, tr, clean) {
				tally.calls.Add(1)
				sweep(t, tr, site, clean)
			}
		})
	}
}

// sweep plays every fault at one call. If a fault on every retry met no retry, that was also the run in which it strikes once.
func sweep(t *testing.T, tr transition, site scenario, clean *outcome) {
	t.Helper()
	struckOnce := map[sim.Fault]bool{}
	for _, site.fault = range choose(tr, site) {
		t.Run(strings.ReplaceAll(site.String(), "/", ":"), func(t *testing.T) {
			tally.scenarios.Add(1)
			if site.fault.isPlain(once) && struckOnce[site.fault.inject] {
				tally.shared.Add(1)
				return
			}
			o := playUntilFired(t, tr, site, clean)
			struckOnce[site.fault.inject] = site.fault.isPlain(lasting) && o.fired && !o.spread
		})
	}
}

func playUntilFired(t *testing.T, tr transition, s scenario, clean *outcome) (o outcome) {
	t.Helper()
	for range 5 {
		o = play(t, tr, s, clean)
		if report(t, o); o.fired {
			return o
		}
	}
	tally.missed.Add(1)
	return o
}

func report(t *testing.T, o outcome) {
	t.Helper()
	for _, f := range o.findings {
		t.Errorf("%s: %s", f.rule, f.detail)
	}
	if len(o.findings) > 0 {
		t.Logf("the reply was %d: %s", o.reply.Code(), strings.TrimSpace(o.reply.Text()))
	}
}

// record makes the clean run by which all others are judged, and checks that against the transition's own words.
func record(t *testing.T, tr transition) *outcome {
	t.Helper()
	g := NewWithT(t)
	clean := play(t, tr, scenario{}, nil)
	g.Expect(clean.reply.Err).NotTo(HaveOccurred())
	opens, closes := changedProbes(clean.before.access, clean.after.access)
	g.Expect(opens).To(ConsistOf(strings.Fields(tr.opens)))
	g.Expect(closes).To(ConsistOf(strings.Fields(tr.closes)))
	g.Expect(differing(clean.before.things, clean.after.things)).NotTo(ContainElement(Not(MatchRegexp(tr.touches))))
	for _, leftover := range []string{machines.SuspendedAnnotation, "OnDelete", v1alpha1.GroupName + "/replacing", "is gone"} {
		g.Expect(slices.Collect(maps.Values(clean.after.things))).NotTo(ContainElement(ContainSubstring(leftover)))
	}
	g.Expect(clean.after.things).NotTo(HaveKey(MatchRegexp("^balancer/.*#")), "a balancer has leaked")
	report(t, play(t, tr, scenario{}, &clean))
	return &clean
}

// sitesOf lists the calls of the clean run, and those of two undos: after the last step before the commit
// was refused, and after the commit itself was. Each is a scenario that lacks only its fault.
func sitesOf(t *testing.T, tr transition, clean *outcome) (sites []scenario) {
	t.Helper()
	for _, p := range distinct(clean.calls) {
		sites = append(sites, scenario{at: p})
	}
	commit := slices.IndexFunc(clean.calls, point.storesObject)
	steps := slices.DeleteFunc(slices.Clone(clean.calls[:commit]), func(p point) bool { return !p.changesWorld() || p.repeat > 0 })
	refusals := []point{clean.calls[commit]}
	if len(steps) > 1 {
		refusals = append(refusals, steps[len(steps)-1])
	}
	for _, refused := range refusals {
		undone := play(t, tr, scenario{refused: refused}, clean)
		report(t, undone)
		NewWithT(t).Expect(undone.reply.Err).To(HaveOccurred())
		for _, p := range distinct(undone.calls) {
			if p.phase == inUndo || p.phase == inRepair && p.changesWorld() {
				sites = append(sites, scenario{refused: refused, at: p})
			}
		}
	}
	return sites
}

// distinct drops polls and renewals: a read that was made already since the last write, a holder's look at its Lease,
// and all but the first two of a run of bookkeeping.
func distinct(calls []point) []point {
	return slices.DeleteFunc(slices.Clone(calls), func(p point) bool {
		return !p.write && (p.repeat > 0 || p.onLease() && p.step > 0) || p.isBookkeeping() && p.repeat > 1
	})
}

// bookkeepingShare thins out the calls on the server's own objects, but for the commit. They are half of
// all calls, and the same code in every transition.
const bookkeepingShare = 5

// choose gives one fault, which does not depend on which transitions are run. Unless
// the run is short, a call that changes the world also gets a crash just after it.
func choose(tr transition, site scenario) []fault {
	faults := faultsAt(site.at)
	if *everyFault {
		return faults
	}
	name := fnv.New64a()
	_, _ = name.Write([]byte(tr.name + site.String()))
	random := rand.New(rand.NewPCG(*seed, name.Sum64()))
	random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	if site.at.isBookkeeping() && !site.at.storesObject() && random.IntN(bookkeepingShare) > 0 {
		return nil
	}
	if testing.Short() || !site.at.changesWorld() && !site.at.storesObject() {
		return faults[:1]
	}
	return append(faults[:1], slices.DeleteFunc(faults[1:], func(f fault) bool { return f.name != "crash-after" })...)
}

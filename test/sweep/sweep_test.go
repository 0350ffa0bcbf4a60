// Package sweep_test tries to break the server's promises. It records the calls of each
// transition, makes each call go wrong in each way, and judges by the simulated world.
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
)

var (
	all  = flag.Bool("all", false, "run every fault at every call, instead of a seeded choice")
	seed = flag.Uint64("seed", 1, "picks the faults")
)

// tally is what the sweep covered. A scenario is missed if jitter kept its run from making the call.
var tally struct{ transitions, calls, possible, played, missed atomic.Int64 }

func TestMain(m *testing.M) {
	klog.SetLogger(logr.Discard())
	// Each world is small and short-lived, so the default pace would spend a third of the time on collecting.
	debug.SetGCPercent(800)
	code := m.Run()
	fmt.Printf("swept %d transitions and %d calls: played %d of %d scenarios, and %d of those never came to their call\n",
		tally.transitions.Load(), tally.calls.Load(), tally.played.Load(), tally.possible.Load(), tally.missed.Load())
	os.Exit(code)
}

func TestSweep(t *testing.T) {
	t.Parallel()
	for _, tr := range transitions() {
		t.Run(strings.ReplaceAll(tr.name, "/", ":"), func(t *testing.T) {
			t.Parallel()
			clean := record(t, tr)
			tally.transitions.Add(1)
			for _, site := range sitesOf(t, tr, clean) {
				tally.calls.Add(1)
				tally.possible.Add(int64(len(faultsAt(site.at))))
				for _, site.fault = range choose(tr, site) {
					t.Run(strings.ReplaceAll(site.String(), "/", ":"), func(t *testing.T) {
						o := play(t, tr, site, clean)
						if tally.played.Add(1); !o.fired {
							tally.missed.Add(1)
						}
						report(t, o)
					})
				}
			}
		})
	}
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
	g.Expect(differing(clean.before.things, clean.after.things)).To(HaveEach(MatchRegexp(tr.touches)))
	for _, leftover := range []string{machines.HeldAnnotation, "OnDelete", v1alpha1.GroupName + "/replacing", "is gone"} {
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

// distinct drops polls and renewals: a read that was made already since the last write, and all but the first two of a run of bookkeeping.
func distinct(calls []point) []point {
	return slices.DeleteFunc(slices.Clone(calls), func(p point) bool {
		return !p.write && p.repeat > 0 || p.isBookkeeping() && p.repeat > 1
	})
}

// choose gives a call the same faults whichever transitions are run.
func choose(tr transition, site scenario) []fault {
	faults := faultsAt(site.at)
	if *all {
		return faults
	}
	name := fnv.New64a()
	_, _ = name.Write([]byte(tr.name + site.String()))
	rand.New(rand.NewPCG(*seed, name.Sum64())).Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	return faults[:1]
}

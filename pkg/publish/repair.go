package publish

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	storagev1 "github.com/cloud-ingress/apiserver/apis/storage/v1"
	"github.com/cloud-ingress/apiserver/pkg/internal/pacing"
)

// ActionRepair is the history's word for a change that no client asked for.
const ActionRepair = "repair"

// errStaleSnapshot means that a write came between an observation and the lock.
var errStaleSnapshot = errors.New("a write overtook the repair")

// pass is one round of repair. It observes without the lock, so a slow cloud
// holds up no writer, and takes the lock only if there is something to write.
type pass struct {
	*Repairer
	ledger   *ledger
	snapshot Snapshot
	targets  map[Key]target
	runs     []*run
}

func (r *Repairer) pass(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, r.engine.Budget)
	defer cancel()
	l, err := loadLedger(ctx, r.engine.Client)
	if err != nil {
		return err
	}
	if l.Writing != nil {
		// If the lock is free, the writer has died, and taking it recovers that write.
		return r.locked(ctx, r.gate.NewTurn(0), func(*Txn) error { return errStaleSnapshot })
	}
	snapshot, err := r.engine.Specs.Load(ctx)
	if err != nil {
		return err
	}
	l.syncGoals(snapshot.Objects())
	p := &pass{Repairer: r, ledger: l, snapshot: snapshot, targets: l.targets(snapshot.Objects())}
	due, err := p.closeUnread(ctx, r.schedule.due(p.targets, snapshot.Objects()))
	if err != nil {
		return err
	}
	return p.observeAndCorrect(ctx, due)
}

func (p *pass) observeAndCorrect(ctx context.Context, due []target) error {
	gateTimeout, optional := p.engine.gateTimeout(), p.schedule.canPutOff(due)
	if optional || slices.ContainsFunc(due, func(t target) bool { return t.closing }) {
		gateTimeout = 0
	}
	turn := p.gate.NewTurn(gateTimeout)
	observing, cancel := context.WithTimeout(pacing.With(ctx, turn), p.engine.Budget/2)
	defer cancel()
	p.runs = observeAll(observing, p.snapshot.Families(), due)
	tally := turn.Tally()
	p.schedule.adapt(tally)
	if optional && tally.TurnedAway && !slices.ContainsFunc(p.runs, p.needsChange) {
		p.schedule.putOff(due)
		return nil
	}
	if p.hasWork() {
		if err := p.locked(ctx, turn, p.reconcile); err != nil {
			return err
		}
	}
	for _, run := range p.runs {
		p.schedule.reschedule(run, p.ledger.isDirty(run.key), p.gate.OpensIn())
	}
	return nil
}

// locked holds the lock for less than a writer will wait for it.
func (r *Repairer) locked(ctx context.Context, turn *pacing.Turn, work func(*Txn) error) error {
	held, err := r.engine.Lock.tryAcquire(ctx)
	if err != nil {
		return err
	}
	t, err := r.engine.open(held, time.Now().Add(r.engine.Budget/3), turn, pacing.Exempt)
	if err == nil {
		err = t.loadOrEnd()
	}
	if err != nil {
		return err
	}
	defer t.End()
	return work(t)
}

func (p *pass) hasWork() bool {
	p.recordObservations(p.ledger)
	return p.ledger.changed() || slices.ContainsFunc(p.runs, p.needsChange) || p.snapshot.Outdated(p.findings())
}

func (p *pass) needsChange(r *run) bool {
	step, ok := r.next()
	return ok && step.kind == change && !r.paused
}

func (p *pass) managed() []*run {
	return slices.DeleteFunc(slices.Clone(p.runs), func(r *run) bool { return r.paused })
}

// recordObservations notes in a ledger what was observed.
func (p *pass) recordObservations(l *ledger) {
	for key, entry := range l.Dirty {
		// A pause cancels the repair of drift, and an entry without a goal has nothing to finish.
		if wanted, claimed := p.targets[Key(key)]; wanted.paused || !claimed && entry.Unclaimed == "" {
			delete(l.Dirty, key)
		}
	}
	for _, r := range p.runs {
		wanted := p.targets[r.key]
		if _, unfinished := r.next(); unfinished && !r.paused && !l.isDirty(r.key) {
			l.setGoal(r.key, r.owner, r.goal)
			l.mark(r.key, func(d *storagev1.Dirty) { d.Drift = !wanted.overdue && !wanted.paused })
		}
		if l.isDirty(r.key) {
			l.noteLimit(r)
		}
	}
	l.settle(p.managed())
}

// isStale goes by the ledger and the objects, since every write changes one of the two before it changes the world.
func (p *pass) isStale(t *Txn) bool {
	return t.ledger.ResourceVersion != p.ledger.ResourceVersion || t.snapshot.Revision() != p.snapshot.Revision()
}

func (p *pass) reconcile(t *Txn) error {
	if p.isStale(t) {
		return errStaleSnapshot
	}
	p.ledger = t.ledger
	p.recordObservations(t.ledger)
	ctx, cancel := t.interruptible(1)
	defer cancel()
	// One endpoint that keeps failing must not use up the time of the others.
	slices.SortStableFunc(p.runs, func(a, b *run) int {
		return cmp.Compare(p.schedule.failures(a.key), p.schedule.failures(b.key))
	})
	for _, r := range p.runs {
		steps := r.remaining(change)
		drifted := len(steps) > 0 && !r.dirty && !r.overdue
		if drifted && p.schedule.noteDrift(r.key, steps) {
			t.Observer.Drifted(r.owner, r.key, steps)
		}
		if p.needsChange(r) && ctx.Err() == nil {
			t.repair(ctx, r)
		}
	}
	t.ledger.settle(p.managed())
	return t.writeStatus(t.snapshot.Report, p.findings())
}

func (t *Txn) repair(ctx context.Context, r *run) {
	record := storagev1.Record{Owner: r.owner, HistoryEntry: v1alpha1.HistoryEntry{Time: metav1.Now(), Action: ActionRepair}}
	t.ledger.Writing = record.DeepCopy()
	t.advance(ctx, r, pace{upTo: AfterCommit})
	t.ledger.Writing = nil
	record.Changes = r.done
	outcome, left := sumUp([]*run{r})
	t.record(t.ledger.credit(record, r.key), outcome, strings.Join(left, "; "))
}

func (p *pass) findings() Findings {
	found := p.ledger.findings(p.runs)
	for _, r := range p.runs {
		if r.view == nil && !r.dirty && p.schedule.failures(r.key) == 0 {
			// One failed read says little about an endpoint that was well.
			delete(found.Results, r.key)
		}
	}
	return found
}

package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8swait "k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	storagev1 "github.com/cloud-ingress/apiserver/apis/storage/v1"
)

const (
	// LeaseDuration is under half the default write budget, so that one request outlasts a dead holder.
	LeaseDuration = 10 * time.Second
	// MaxWaiting is how many writers may queue in one replica.
	MaxWaiting = 64

	// A holder stops well before the others may take over.
	holdWithoutRenewal = 7 * time.Second
	renewEvery         = 2 * time.Second
	pollEvery          = 40 * time.Millisecond
	// A replica with a long queue stands back now and then, or the other would never get a turn.
	longestStreak = 2 * time.Second
)

var (
	// ErrBusy means that another write or a repair holds the lock.
	ErrBusy = errors.New("another change to the cluster's exposure is in progress")
	// ErrLockLost means that the Lease could not be renewed, so another replica may have taken over.
	ErrLockLost = errors.New("this replica lost its lock")
)

// Lock is a mutex across replicas, kept in a Lease.
type Lock struct {
	client   client.Client
	key      client.ObjectKey
	identity string

	// queue admits one ordinary writer at a time, in order of arrival. Emergencies go around it.
	queue    *semaphore.Weighted
	waiting  atomic.Int32
	priority *priority

	// local is held for each attempt at the Lease, and for as long as the Lease is. It guards the fields below.
	local *semaphore.Weighted
	// lease is the latest that we saw, and seenAt when we first saw its spec. Expiry is judged by our own clock alone.
	lease  *coordinationv1.Lease
	seenAt time.Time

	streakSince, releasedAt time.Time
}

// NewLock returns the lock kept in the named Lease. The identity must be unique to this process.
func NewLock(c client.Client, key client.ObjectKey, identity string) *Lock {
	return &Lock{
		client:   c,
		key:      key,
		identity: identity,
		priority: &priority{},
		queue:    semaphore.NewWeighted(1),
		local:    semaphore.NewWeighted(1),
	}
}

// Drain waits for the current holder in this process to finish, and admits no other.
func (l *Lock) Drain() { _ = l.local.Acquire(context.Background(), 1) }

// While runs work with the lock held, for a tool that edits the stored objects. Losing the lock cancels the work.
func (l *Lock) While(ctx context.Context, work func(context.Context) error) error {
	held, err := l.acquire(ctx)
	if err != nil {
		return err
	}
	defer held.release()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(held.ctx, cancel)()
	return work(ctx)
}

// acquire waits its turn for the lock, until ctx ends.
func (l *Lock) acquire(ctx context.Context) (*heldLease, error) {
	defer l.waiting.Add(-1)
	if l.waiting.Add(1) > MaxWaiting {
		return nil, fmt.Errorf("%w, and %d more are waiting", ErrBusy, MaxWaiting)
	}
	if l.queue.Acquire(ctx, 1) != nil {
		return nil, ErrBusy
	}
	t, err := l.poll(ctx, false)
	if err != nil {
		l.queue.Release(1)
	}
	return t, err
}

// acquireFirst waits for the lock until ctx ends, and has its holder give way.
func (l *Lock) acquireFirst(ctx context.Context) (*heldLease, error) {
	p := l.priority
	p.update(func() { p.emergencies++ })
	defer p.update(func() { p.emergencies-- })
	if p.waiting() > MaxWaiting {
		return nil, fmt.Errorf("%w, and %d more emergencies are waiting", ErrBusy, MaxWaiting)
	}
	return l.poll(ctx, true)
}

// tryAcquire takes the lock only if it is free now.
func (l *Lock) tryAcquire(ctx context.Context) (t *heldLease, err error) {
	if !l.queue.TryAcquire(1) {
		return nil, ErrBusy
	}
	err = ErrBusy
	if l.local.TryAcquire(1) {
		t, err = l.take(ctx, false)
	}
	if err != nil {
		l.queue.Release(1)
	}
	return t, err
}

// poll tries for the Lease until ctx ends. Between attempts, an emergency in this process can go first.
func (l *Lock) poll(ctx context.Context, emergency bool) (*heldLease, error) {
	cause := ErrBusy
	for l.local.Acquire(ctx, 1) == nil {
		if !emergency && time.Since(l.releasedAt) < pollEvery && time.Since(l.streakSince) > longestStreak {
			l.local.Release(1)
			sleep(ctx, 2*pollEvery)
			continue
		}
		t, err := l.take(ctx, emergency)
		if err == nil {
			if time.Since(l.releasedAt) >= 2*pollEvery {
				l.streakSince = time.Now()
			}
			return t, nil
		}
		if ctx.Err() == nil {
			cause = err
		}
		if apierrors.IsForbidden(err) {
			break
		}
		sleep(ctx, k8swait.Jitter(pollEvery, 0.5))
	}
	return nil, cause
}

// take makes one attempt at the Lease. The caller has acquired l.local, which a failed attempt releases.
func (l *Lock) take(ctx context.Context, emergency bool) (*heldLease, error) {
	ctx, cancel := context.WithTimeout(ctx, renewEvery)
	defer cancel()
	start := time.Now()
	err := l.claim(ctx, emergency)
	if err == nil {
		return l.startRenewing(start, emergency), nil
	}
	l.local.Release(1)
	if errors.Is(err, ErrBusy) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return nil, ErrBusy
	}
	return nil, fmt.Errorf("take the Lease %s: %w", l.key, err)
}

// claim writes our name into the Lease if it is available. It skips the read if the Lease was free when last seen.
func (l *Lock) claim(ctx context.Context, emergency bool) error {
	if !emergency && l.priority.waiting() > 0 {
		return ErrBusy
	}
	withdraw := func(lease *coordinationv1.Lease) { delete(lease.Annotations, requestAnnotation) }
	if l.lease != nil && l.holder() == "" && l.available(emergency) && l.write(ctx, l.identity, withdraw) == nil {
		return nil
	}
	if err := l.read(ctx); err != nil {
		return err
	}
	if l.available(emergency) {
		return l.write(ctx, l.identity, withdraw)
	}
	if emergency {
		return cmp.Or(l.request(ctx), ErrBusy)
	}
	return ErrBusy
}

// available reports whether the Lease as last seen is free or has expired, and is not reserved for an emergency.
func (l *Lock) available(emergency bool) bool {
	var wait time.Duration
	// If the Lease names us, we took it in an earlier attempt whose reply was lost.
	if holder := l.holder(); holder != "" && holder != l.identity {
		wait = LeaseDuration
	}
	if !emergency && requested(l.lease) {
		wait += reservedFor
	}
	return time.Since(l.seenAt) >= wait
}

func (l *Lock) holder() string { return ptr.Deref(l.lease.Spec.HolderIdentity, "") }

func (l *Lock) read(ctx context.Context) error {
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: l.key.Namespace, Name: l.key.Name}}
	if err := l.client.Get(ctx, l.key, lease); client.IgnoreNotFound(err) != nil {
		return err
	}
	// Every renewal changes the spec. An emergency's request does not, and must not keep a dead holder's Lease alive.
	if l.lease == nil || !equality.Semantic.DeepEqual(l.lease.Spec, lease.Spec) {
		l.seenAt = time.Now()
	}
	l.lease = lease
	return nil
}

// write names a holder, on the condition that the Lease is as we last saw it.
func (l *Lock) write(ctx context.Context, holder string, edits ...func(*coordinationv1.Lease)) error {
	lease := l.lease.DeepCopy()
	for _, edit := range edits {
		edit(lease)
	}
	lease.Spec.HolderIdentity = &holder
	lease.Spec.LeaseDurationSeconds = ptr.To(int32(LeaseDuration / time.Second))
	lease.Spec.RenewTime = ptr.To(metav1.NowMicro())
	if err := put(ctx, l.client, lease); err != nil {
		return err
	}
	l.lease, l.seenAt = lease, time.Now()
	return nil
}

// put creates an object that has never been read, and updates one that has.
func put(ctx context.Context, c client.Client, object client.Object) error {
	if object.GetResourceVersion() == "" {
		return c.Create(ctx, object)
	}
	storagev1.StopFieldTracking(object)
	return c.Update(ctx, object)
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

package inprocess

import (
	"context"
	"errors"
	"net/http"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

var errKilled = errors.New("the replica was killed")

// process stands between a replica and the world, since its goroutines can be neither killed nor stopped.
type process struct {
	mu       sync.Mutex
	dead     bool
	inFlight map[*context.CancelFunc]bool
	// resumed is nil unless the process is paused.
	resumed chan struct{}
}

// Kill acts as SIGKILL: no call of the replica takes effect any more, be it in flight or deferred.
// It may be called from a hook of sim.Calls.
func (r *Replica) Kill() {
	r.StopRepair()
	r.process.mu.Lock()
	defer r.process.mu.Unlock()
	r.process.dead = true
	for cancel := range r.process.inFlight {
		(*cancel)()
	}
}

// Pause acts as SIGSTOP at the worst moment: each next call has passed the replica's
// own checks, and takes effect on resume however late that is.
func (r *Replica) Pause() (resume func()) {
	resumed := make(chan struct{})
	r.process.mu.Lock()
	defer r.process.mu.Unlock()
	r.process.resumed = resumed
	return sync.OnceFunc(func() {
		r.process.mu.Lock()
		defer r.process.mu.Unlock()
		r.process.resumed = nil
		close(resumed)
	})
}

func (p *process) call(ctx context.Context, send func(context.Context) error) error {
	p.mu.Lock()
	resumed := p.resumed
	p.mu.Unlock()
	if resumed != nil && ctx.Err() == nil {
		<-resumed
		ctx = context.WithoutCancel(ctx)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if !p.enter(&cancel) {
		return errKilled
	}
	defer p.leave(&cancel)
	return send(ctx)
}

func (p *process) enter(cancel *context.CancelFunc) (alive bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.inFlight[cancel] = true
	return !p.dead
}

func (p *process) leave(cancel *context.CancelFunc) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.inFlight, cancel)
}

// cloudLink is a process's way to the cloud.
type cloudLink struct {
	http.RoundTripper
	*process
}

func (l cloudLink) RoundTrip(request *http.Request) (reply *http.Response, err error) {
	err = l.call(request.Context(), func(ctx context.Context) error {
		reply, err = l.RoundTripper.RoundTrip(request.WithContext(ctx)) //nolint:bodyclose // The caller closes it.
		return err
	})
	return reply, err
}

// hostLink is a process's way to the cluster.
type hostLink struct {
	client.WithWatch
	*process
}

func (l hostLink) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	return l.call(ctx, func(ctx context.Context) error { return l.WithWatch.Get(ctx, key, object, options...) })
}

func (l hostLink) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	return l.call(ctx, func(ctx context.Context) error { return l.WithWatch.List(ctx, list, options...) })
}

func (l hostLink) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	return l.call(ctx, func(ctx context.Context) error { return l.WithWatch.Create(ctx, object, options...) })
}

func (l hostLink) Update(ctx context.Context, object client.Object, options ...client.UpdateOption) error {
	return l.call(ctx, func(ctx context.Context) error { return l.WithWatch.Update(ctx, object, options...) })
}

func (l hostLink) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.PatchOption) error {
	return l.call(ctx, func(ctx context.Context) error { return l.WithWatch.Patch(ctx, object, patch, options...) })
}

func (l hostLink) Delete(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	return l.call(ctx, func(ctx context.Context) error { return l.WithWatch.Delete(ctx, object, options...) })
}

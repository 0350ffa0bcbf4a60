package sandbox

import (
	"context"
	"io"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/cloud-ingress/apiserver/pkg/sandbox/process"
)

// balancer plays kube-proxy for the server's Service: each new connection goes
// to the next ready replica, and stays there for as long as both ends keep it.
type balancer struct {
	listener net.Listener

	mu       sync.Mutex
	replicas []*Replica
	turn     int
}

func (s *Sandbox) startBalancer(ctx context.Context) error {
	listener, err := process.Listen(ctx)
	if err != nil {
		return err
	}
	s.balancer = &balancer{listener: listener}
	s.background.Go(func() { s.balancer.serve(s.running) })
	s.onStop(s.balancer.stop)
	return nil
}

func (b *balancer) port() int32 {
	return int32(netip.MustParseAddrPort(b.listener.Addr().String()).Port())
}

func (b *balancer) add(replica *Replica) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.replicas = append(b.replicas, replica)
}

func (b *balancer) running() []*Replica {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(b.replicas), func(r *Replica) bool { return !r.Running() })
}

// next returns nil if no replica is ready.
func (b *balancer) next() *Replica {
	b.mu.Lock()
	defer b.mu.Unlock()
	for range b.replicas {
		b.turn = (b.turn + 1) % len(b.replicas)
		if replica := b.replicas[b.turn]; replica.Ready() {
			return replica
		}
	}
	return nil
}

func (b *balancer) serve(ctx context.Context) {
	for {
		conn, err := b.listener.Accept()
		if err != nil {
			return
		}
		go b.forward(ctx, conn)
	}
}

// forward reports trouble as the network would, by closing the connection.
func (b *balancer) forward(ctx context.Context, front net.Conn) {
	defer func() { _ = front.Close() }()
	replica := b.next()
	if replica == nil {
		return
	}
	back, err := new(net.Dialer).DialContext(ctx, "tcp", replica.Address.String())
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(back, front)
		_ = back.Close()
	}()
	_, _ = io.Copy(front, back)
}

// stop gives the replicas only a moment, since the cloud that they might be changing ends with them.
func (b *balancer) stop() {
	_ = b.listener.Close()
	var stopped sync.WaitGroup
	for _, replica := range b.running() {
		stopped.Go(func() { replica.Stop(time.Second) })
	}
	stopped.Wait()
}

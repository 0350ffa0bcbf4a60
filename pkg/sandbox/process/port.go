package process

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"
)

// Loopback is the only address that anything in the sandbox listens on.
var Loopback = netip.MustParseAddr("127.0.0.1")

var handedOut sync.Map

// FreeAddress returns a loopback address for a child to listen on. Its port is below the
// kernel's ephemeral range, so no outgoing connection takes it while the child starts or restarts.
func FreeAddress(ctx context.Context) (netip.AddrPort, error) {
	const first, count = 15000, 17000
	var err error
	for range 100 {
		address := netip.AddrPortFrom(Loopback, first+rand.N[uint16](count))
		if _, taken := handedOut.LoadOrStore(address, true); taken {
			continue
		}
		var listener net.Listener
		if listener, err = new(net.ListenConfig).Listen(ctx, "tcp", address.String()); err == nil {
			return address, listener.Close()
		}
	}
	return netip.AddrPort{}, fmt.Errorf("finding a free loopback port: %w", err)
}

// Listen listens on a loopback port of the kernel's choice.
func Listen(ctx context.Context) (net.Listener, error) {
	return new(net.ListenConfig).Listen(ctx, "tcp", netip.AddrPortFrom(Loopback, 0).String())
}

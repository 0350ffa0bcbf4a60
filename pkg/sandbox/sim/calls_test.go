package sim_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
)

var create = sim.Call{Service: "elb", Operation: "Create", Write: true}

func TestOnlySomeFaultsLetTheEffectHappen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var happened []sim.Fault
		for _, fault := range sim.Faults() {
			var calls sim.Calls
			calls.Intercept(func(sim.Call) sim.Fault { return fault })
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			got, err := calls.Do(ctx, create, func(f sim.Fault) { happened = append(happened, f) })
			cancel()
			if got != fault || (err != nil) != (fault == sim.Hang) || calls.Writes()[0].Fault != fault {
				t.Errorf("%s: got %q, %v and the log %v", fault, got, err, calls.Log())
			}
		}
		if want := []sim.Fault{sim.LoseReply, sim.Lag}; !slices.Equal(happened, want) {
			t.Errorf("the effect ran for %v, want %v", happened, want)
		}
	})
}

func TestHooksCanStopTheCallerOnEitherSideOfTheEffect(t *testing.T) {
	for _, after := range []bool{false, true} {
		var calls sim.Calls
		ctx, kill := context.WithCancel(t.Context())
		if after {
			calls.AfterEffect(func(sim.Call) { kill() })
		} else {
			calls.Intercept(func(sim.Call) sim.Fault { kill(); return sim.NoFault })
		}
		happened := false
		_, err := calls.Do(ctx, create, func(sim.Fault) { happened = true })
		kill()
		if happened != after || !errors.Is(err, context.Canceled) {
			t.Errorf("killed after the effect: %t; the effect ran: %t; error: %v", after, happened, err)
		}
	}
}

func TestRuleSkipsCountsAndEnds(t *testing.T) {
	var calls sim.Calls
	if err := calls.AddRule(sim.Rule{Operation: "elb:Create", Fault: sim.Throttle, Skip: 1, Count: 2}); err != nil {
		t.Fatal(err)
	}
	var got []sim.Fault
	for _, call := range []sim.Call{create, {Service: "dns", Operation: "Create"}, create, create, create} {
		fault, err := calls.Do(t.Context(), call, func(sim.Fault) {})
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, fault)
	}
	if want := []sim.Fault{"", "", sim.Throttle, sim.Throttle, ""}; !slices.Equal(got, want) || len(calls.Rules()) > 0 {
		t.Errorf("got %q and the rules %v, want %q and none", got, calls.Rules(), want)
	}
	for _, bad := range []sim.Rule{{Fault: sim.Hang}, {Operation: "*", Fault: "explode"}, {Operation: "*", Fault: sim.Hang, Count: -1}} {
		if calls.AddRule(bad) == nil {
			t.Errorf("%+v was accepted", bad)
		}
	}
}

func TestParallelCallsAreOneRoundTrip(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls sim.Calls
		calls.SetLatency(time.Second)
		for _, width := range []int{4, 1, 2} {
			var group sync.WaitGroup
			for range width {
				group.Go(func() {
					if _, err := calls.Do(t.Context(), create, func(sim.Fault) {}); err != nil {
						t.Error(err)
					}
				})
			}
			group.Wait()
		}
		if got := calls.RoundTripsInSeries(); got != 3 || len(calls.Log()) != 7 {
			t.Errorf("got %d round trips for %d calls, want 3 for 7", got, len(calls.Log()))
		}
	})
}

func TestTransport(t *testing.T) {
	transport := sim.Transport(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/abort":
			panic(http.ErrAbortHandler)
		case "/hang":
			<-r.Context().Done()
		}
		_, _ = io.Copy(w, r.Body)
	}))
	synctest.Test(t, func(t *testing.T) {
		for path, want := range map[string]error{"/echo": nil, "/abort": sim.ErrConnectionLost, "/hang": context.DeadlineExceeded} {
			body, err := post(t.Context(), transport, "http://cloud.invalid"+path)
			if !errors.Is(err, want) || err == nil && body != "hello" {
				t.Errorf("%s: got %q and %v, want the error %v", path, body, err, want)
			}
		}
	})
}

func post(ctx context.Context, transport http.RoundTripper, url string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader("hello"))
	if err != nil {
		return "", err
	}
	reply, err := transport.RoundTrip(request)
	if err != nil {
		return "", err
	}
	body, err := io.ReadAll(reply.Body)
	return string(body), errors.Join(err, reply.Body.Close())
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
)

// await prints each change in the edits' endpoints until none is pending. It
// polls, because a watch would not notice that its load balancer has gone.
func (s *session) await(ctx context.Context, edits []*edit, timeout time.Duration) error {
	deadline, shown := time.Now().Add(timeout), map[string]string{}
	for {
		pending, err := s.showProgress(edits, shown)
		if len(pending) == 0 {
			return err
		}
		if time.Now().After(deadline) || !pause(ctx) {
			return errors.Join(err, unconfirmedf(
				"stopped waiting for %s; the server carries on. Follow it with: %s status",
				strings.Join(pending, ", "), name))
		}
		for _, e := range edits {
			if err := s.refresh(ctx, e, time.Until(deadline)); err != nil {
				for _, stored := range edits {
					stored.outOfReach = isCutOff(err) && ctx.Err() == nil
				}
				return unconfirmedf("the change is stored and the server carries on, but its progress cannot be read: %w", err)
			}
		}
	}
}

func (s *session) refresh(ctx context.Context, e *edit, timeout time.Duration) error {
	return s.reconnecting(ctx, timeout, func(ctx context.Context) error {
		stored, err := s.reread(ctx, e.object)
		if err == nil {
			e.object = stored
		}
		return err
	})
}

// showProgress returns the endpoints that are pending, and an error for those that have ended badly.
func (s *session) showProgress(edits []*edit, shown map[string]string) (pending []string, err error) {
	for _, e := range edits {
		for _, endpoint := range e.endpoints {
			status := endpointOf(e.object, endpoint)
			if status.WantedScope != e.scope {
				err = errors.Join(err, fmt.Errorf(
					"%s does not keep %s %s; see whether another write has changed it: %s history",
					ref(e.object), endpoint, exposure(e.scope), name))
				continue
			}
			if line := progress(status); shown[endpoint] != line {
				shown[endpoint] = line
				s.sayf("%s", line)
			}
			switch status.State {
			case v1alpha1.EndpointReady:
			case v1alpha1.EndpointPending:
				pending = append(pending, endpoint)
			case v1alpha1.EndpointLockedDown:
				if e.scope == v1alpha1.External {
					err = errors.Join(err, fmt.Errorf("a Lockdown keeps %s private. To end it: %s reopen", endpoint, name))
				}
			default:
				err = errors.Join(err, unconfirmedf("the change is stored, but %s is %s. See: %s doctor", endpoint, status.State, name))
			}
		}
	}
	return pending, err
}

func progress(status v1alpha1.EndpointStatus) string {
	line := fmt.Sprintf("%s: %s, %s", status.Name, actual(status), status.State)
	if status.Message != "" {
		line += ": " + status.Message
	}
	return line
}

package commit

import (
	"context"

	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// Intent is what a Kind's Publish knows about a write.
//
// Deprecated: use Effects, in which Parting is Released and Witnesses are Dependencies.
type Intent struct {
	Parting   map[publish.Key]publish.Goal
	Widens    []string
	LocksOut  func(map[publish.Key]publish.Observation) string
	Witnesses []publish.Claim
}

// Publish implements Kind.
//
// Deprecated: a Kind implements EffectsReporter instead.
func (Base[T, S]) Publish(context.Context, *Write) error { return nil }

// Apply hands over the intent of a Kind's Publish. The write is made once Publish has returned.
//
// Deprecated: a Kind implements EffectsReporter instead.
func (w *Write) Apply(_ context.Context, intent Intent) error {
	w.effects = Effects{Released: intent.Parting, Widens: intent.Widens, LocksOut: intent.LocksOut, Dependencies: intent.Witnesses}
	return nil
}

func effectsOf(ctx context.Context, w *Write) (Effects, error) {
	if reporter, ok := w.kind.Kind.(EffectsReporter); ok {
		return reporter.Effects(ctx, w)
	}
	err := w.kind.Publish(ctx, w)
	return w.effects, err
}

package publish

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Survey says how each claimed or dirty endpoint stands now, as repair would see it.
// It takes no lock and changes nothing.
func Survey(ctx context.Context, c client.Reader, snapshot Snapshot) (map[Key]Result, error) {
	l, err := loadLedger(ctx, c)
	if err != nil {
		return nil, err
	}
	objects := snapshot.Objects()
	l.syncGoals(objects)
	var targets []target
	for key, wanted := range l.targets(objects) {
		if _, claimed := Claimant(objects, key); claimed || wanted.overridden || wanted.dirty {
			// An urgent observation would skip whatever is slow to read.
			wanted.urgent = false
			targets = append(targets, wanted)
		}
	}
	return l.findings(observeAll(ctx, snapshot.Families(), targets)).Results, nil
}

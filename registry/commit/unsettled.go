package commit

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// A write observes only the endpoints whose goal it changes. Another of the object's may still
// be on its way back from a crash or a failed write, and the reply must not pass that off as done.

const unsettledMessage = "an earlier change to it is not yet confirmed; repair is seeing to it"

// unsettled lists the object's endpoints that have work left, and that this write has not observed.
func (w *Write) unsettled(found publish.Findings) []publish.Key {
	var keys []publish.Key
	for _, name := range slices.Sorted(maps.Keys(found.Dirty)) {
		if _, observed := found.Results[publish.Key(name)]; !observed && found.Dirty[name].Owner == w.owner() {
			keys = append(keys, publish.Key(name))
		}
	}
	return keys
}

func (w *Write) warnUnsettled(ctx context.Context, found publish.Findings) {
	for _, key := range w.unsettled(found) {
		warn(ctx, fmt.Sprintf("%s is pending: %s", key, unsettledMessage))
	}
}

// warnUnchanged is warnUnsettled for a write that stores nothing, and so holds no lock.
func (w *Write) warnUnchanged(ctx context.Context) {
	ledger, err := publish.ReadLedger(ctx, w.path.Client)
	if err != nil {
		warn(ctx, fmt.Sprintf("the spec is unchanged, but it is not known whether it is live: %v", err))
		return
	}
	w.warnUnsettled(ctx, publish.Findings{Dirty: ledger.Dirty})
}

// withUnsettled keeps status from carrying an old Ready over to a new generation.
func (w *Write) withUnsettled(e *entry, found publish.Findings) publish.Findings {
	results := map[publish.Key]publish.Result{}
	maps.Copy(results, found.Results)
	for _, key := range w.unsettled(found) {
		if last, _ := e.lastStatus(key); last.State == v1alpha1.EndpointReady {
			results[key] = publish.Result{Owner: w.owner(), State: v1alpha1.EndpointPending, Message: unsettledMessage}
		}
	}
	maps.Copy(results, w.skipped)
	return publish.Findings{Results: results, Dirty: found.Dirty}
}

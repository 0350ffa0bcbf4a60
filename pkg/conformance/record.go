package conformance

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	operatorv1 "github.com/openshift/api/operator/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/normalize"
	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/router"
	"github.com/cloud-ingress/apiserver/pkg/router/openshift"
)

// recordName is the ConfigMap that holds the record. It is also the lock that keeps two runs apart.
const recordName = "cloud-ingress-conformance"

// The ConfigMap's keys.
const (
	originalKey = "original"
	holderKey   = "holder"
	// renewedKey changes while the holder lives, at least once in the time under leaseDurationKey.
	renewedKey       = "renewed"
	leaseDurationKey = "leaseDuration"
)

// record is what a run must put back. It is in the cluster from before the first change until after the last.
type record struct {
	// APIOwner is the PublishingStrategy through which the run changes the API, and API is what it goes back to.
	APIOwner string                           `json:"apiOwner"`
	API      v1alpha1.DefaultAPIServerIngress `json:"api"`
	// APIManagers are that object's managedFields, by which server-side apply finds conflicts.
	APIManagers []metav1.ManagedFieldsEntry `json:"apiManagers,omitempty"`
	// OwnedDefaultRouter is true if the default router had the server's annotation. A strategy that lists no router takes it off.
	OwnedDefaultRouter bool `json:"ownedDefaultRouter,omitempty"`
	// Reachable are the API and the routers that answered.
	Reachable []target `json:"reachable"`
	Masters   masters  `json:"masters"`
}

func (r *run) newRecord(ctx context.Context, found *survey) (original *record, err error) {
	original = &record{Reachable: []target{apiTarget(r.facts.Domain)}}
	original.APIOwner, original.API = found.api()
	if owner := found.apiOwner(); owner != nil {
		original.APIManagers = owner.ManagedFields
	}
	for _, entrance := range found.review.Entrances {
		if to := targetOf(entrance); entrance.Kind == v1alpha1.EntranceRouter && to != "" && r.judge.probe(ctx, to) == nil {
			original.Reachable = append(original.Reachable, to)
		}
	}
	controller := defaultRouter()
	if err := r.cluster.get(ctx, controller); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	original.OwnedDefaultRouter = router.IsOurs(controller)
	original.Masters, err = r.readMasters(ctx)
	return original, err
}

func defaultRouter() *operatorv1.IngressController {
	return &operatorv1.IngressController{ObjectMeta: metav1.ObjectMeta{Namespace: openshift.OperatorNamespace, Name: normalize.DefaultRouter}}
}

func (r *run) recordObject() *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: r.named(recordName)}
}

// leaseDuration is how long a record must go unrenewed for its run to count as dead. By default it outlasts a write in flight.
func (r *run) leaseDuration() time.Duration { return 20 * r.interval }

var errTakenOver = errors.New("another run has taken over")

// saveRecord stores a new record, and holds it.
func (r *run) saveRecord(ctx context.Context, original *record) (holding context.Context, release func(), err error) {
	text, err := json.Marshal(original)
	if err != nil {
		return nil, nil, err
	}
	holder, lasting := rand.Text(), context.WithoutCancel(ctx)
	err = r.cluster.do(lasting, func(w *way) error {
		stored := r.recordObject()
		stored.Data = map[string]string{originalKey: string(text), holderKey: holder, leaseDurationKey: r.leaseDuration().String()}
		err := w.Create(lasting, stored)
		// It is this run's if the reply to an earlier try was lost.
		if apierrors.IsAlreadyExists(err) && w.Get(lasting, client.ObjectKeyFromObject(stored), stored) == nil &&
			stored.Data[holderKey] == holder {
			return nil
		}
		return err
	})
	if err != nil {
		return nil, nil, fmt.Errorf("record what to put back: %w. Nothing has changed", err)
	}
	holding, release = r.hold(ctx, holder)
	return holding, release, nil
}

// takeOver holds the record of a run that has died. It returns a nil record if there is none.
func (r *run) takeOver(ctx context.Context) (original *record, holder string, err error) {
	stored := r.recordObject()
	if err := r.cluster.get(ctx, stored); err != nil {
		return nil, "", client.IgnoreNotFound(err)
	}
	leaseDuration, err := time.ParseDuration(stored.Data[leaseDurationKey])
	err = errors.Join(err, json.Unmarshal([]byte(stored.Data[originalKey]), &original))
	if err != nil || original == nil || original.APIOwner == "" {
		return nil, "", fmt.Errorf("the ConfigMap %s is damaged: put the cluster back by hand, and delete it", recordName)
	}
	r.report.sayf("An earlier run has not finished. Waiting %v to see that it has ended.", leaseDuration)
	deadline, alive := time.Now().Add(leaseDuration), errors.New("another run is under way: wait for it, or stop it with Ctrl-C")
	err = poll(ctx, r.interval, leaseDuration+r.timeout, func() error {
		now := r.recordObject()
		switch err := r.cluster.get(ctx, now); {
		case client.IgnoreNotFound(err) != nil:
			return err
		case now.ResourceVersion != stored.ResourceVersion:
			return alive
		case time.Now().Before(deadline):
			return notYet{alive}
		}
		return nil
	})
	if err != nil {
		return nil, "", err
	}
	holder = rand.Text()
	stored.Data[holderKey], stored.Data[leaseDurationKey] = holder, r.leaseDuration().String()
	if err := r.cluster.do(ctx, func(w *way) error { return w.Update(ctx, stored) }); err != nil {
		return nil, "", fmt.Errorf("take over the earlier run's record: %w", err)
	}
	return original, holder, nil
}

// hold renews the record until release. The context outlasts Ctrl-C, and ends if another run takes the record.
func (r *run) hold(ctx context.Context, holder string) (holding context.Context, release func()) {
	holding, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	done := make(chan struct{})
	go func() {
		defer close(done)
		for {
			select {
			case <-holding.Done():
				return
			case <-time.After(r.interval):
			}
			// A failure is left to the next turn, and a record that has gone is for its remover to judge.
			stored := r.recordObject()
			if r.cluster.get(holding, stored) != nil {
				continue
			}
			if stored.Data[holderKey] != holder {
				cancel(errTakenOver)
				return
			}
			stored.Data[renewedKey] = time.Now().UTC().Format(time.RFC3339Nano)
			_ = r.cluster.do(holding, func(w *way) error { return w.Update(holding, stored) })
		}
	}()
	return holding, func() {
		cancel(nil)
		<-done
	}
}

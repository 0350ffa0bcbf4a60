package publish_test

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	storagev1 "github.com/cloud-ingress/apiserver/apis/storage/v1"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

const budget = 25 * time.Second

// noObjects is a cluster with no stored objects, and an observer that does not care.
type noObjects struct{ families map[string]publish.Family }

func (n noObjects) Load(context.Context) (publish.Snapshot, error) { return n, nil }
func (noObjects) Fence(context.Context, publish.Owner) error       { return nil }
func (noObjects) Objects() []publish.Object                        { return nil }
func (n noObjects) Families() map[string]publish.Family            { return n.families }
func (noObjects) Revision() string                                 { return "" }
func (noObjects) Outdated(publish.Findings) bool                   { return false }
func (noObjects) Report(context.Context, publish.Findings) error   { return nil }
func (noObjects) Recorded(storagev1.Record)                        {}
func (noObjects) Drifted(publish.Owner, publish.Key, []string)     {}

func newEngine(c client.Client, identity string, families map[string]publish.Family) *publish.Engine {
	specs := noObjects{families}
	return &publish.Engine{Client: c, Lock: publish.NewLock(c, client.ObjectKey{Namespace: "ns", Name: "lock"}, identity), Specs: specs, Budget: budget, Observer: specs}
}

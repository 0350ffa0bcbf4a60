// Package lockdown is the registry strategy of Lockdown. What one does is in registry/commit.
package lockdown

import (
	"context"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/apis/cloudingress/validation"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/registry/commit"
)

type object = *v1alpha1.Lockdown

var table = commit.Table[object]{
	{Name: "Reason", Description: "Why the cluster is locked down.", Cell: func(o object) string { return o.Spec.Reason }},
	{Name: "User", Description: "Who locked it down.", Cell: func(o object) string { return o.Status.User }},
	{Name: "Private", Description: "How many of the endpoints that it covers are private.", Cell: func(o object) string {
		private := 0
		for _, endpoint := range o.Status.Endpoints {
			if endpoint.Scope == v1alpha1.Internal || endpoint.State == v1alpha1.EndpointReady {
				private++
			}
		}
		return strconv.Itoa(private) + "/" + strconv.Itoa(len(o.Status.Endpoints))
	}},
}

type strategy struct {
	commit.Base[object, v1alpha1.LockdownSpec]
	commit.Table[object]
}

// NewStrategy returns the kind's strategy.
func NewStrategy(typer runtime.ObjectTyper) commit.Kind {
	s := &strategy{Table: table}
	s.ObjectTyper, s.Advise = typer, func(object) []string { return nil }
	s.Check = func(_ context.Context, o object) field.ErrorList { return validation.ValidateLockdown(o) }
	s.Spec = func(o object) *v1alpha1.LockdownSpec { return &o.Spec }
	return s
}

func (*strategy) Names() commit.Names {
	return commit.Names{Kind: "Lockdown", Resource: v1alpha1.Lockdowns, Singular: "lockdown"}
}

func (*strategy) New() v1alpha1.Object    { return &v1alpha1.Lockdown{} }
func (*strategy) NewList() runtime.Object { return &v1alpha1.LockdownList{} }

func (s *strategy) PrepareForCreate(ctx context.Context, obj runtime.Object) {
	s.Base.PrepareForCreate(ctx, obj)
	status := &commit.As[object](obj).Status
	status.User = ""
	if user, known := request.UserFrom(ctx); known {
		status.User = user.GetName()
	}
}

func (s *strategy) PrepareForUpdate(ctx context.Context, obj, old runtime.Object) {
	s.Base.PrepareForUpdate(ctx, obj, old)
	commit.As[object](obj).Status.User = commit.As[object](old).Status.User
}

// Claims is nothing: what a Lockdown covers depends on the cluster and on the other objects.
func (*strategy) Claims(v1alpha1.Object, cluster.Facts, time.Time) (commit.Claims, error) {
	return commit.Claims{}, nil
}

// Effects makes a delete need the verb expose, even while another Lockdown remains.
func (*strategy) Effects(_ context.Context, w *commit.Write) (effects commit.Effects, err error) {
	old, updated := commit.As[object](w.Old), commit.As[object](w.New)
	switch {
	case updated == nil:
		effects.Widens = []string{"the Lockdown ends: " + old.Spec.Reason}
	case old == nil:
		effects.Remarks = []string{"locked down: " + updated.Spec.Reason}
	case old.Spec != updated.Spec:
		effects.Remarks = []string{"reason: " + updated.Spec.Reason}
	}
	return effects, nil
}

// Package commit is the way from a validated object to a stored one, through the
// engine. Both kinds share it, and every HTTP code is decided here.
//
// A write enters at rest.go, passes the library's generic store, and reaches
// storage.go. From the lock to the reply, it is one function in transaction.go.
package commit

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/registry/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/exposure"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/registry/backing"
)

// MaxObjects is how many objects of one kind may exist. Every write reads them all.
const MaxObjects = 64

// Config is what the path needs of the server.
type Config struct {
	// Client is uncached.
	Client      client.WithWatch
	Facts       cluster.Source
	Connections *cloud.Connections
	Authorizer  authorizer.UnconditionalAuthorizer
	Events      EventRecorder
	Lock        *publish.Lock
	Budget      time.Duration
	// AccessLimits cap temporary access.
	AccessLimits AccessLimits
	// Namespace is the only one in which objects may be created.
	Namespace string
	// CloseAPILast is for a process whose own connection runs through the public API, and ends with it.
	CloseAPILast bool
}

// EventRecorder is what the path needs of client-go's recorder.
type EventRecorder interface {
	Event(about runtime.Object, severity, reason, message string)
}

// Path holds the kinds, their storage and the engine.
type Path struct {
	Config
	Engine *publish.Engine

	kinds []*kindStore
	// uids lets an Event name the object that it is about.
	uids sync.Map
}

// Kind is a registry strategy that publishes.
type Kind interface {
	rest.RESTCreateStrategy
	rest.RESTUpdateStrategy
	rest.ResetFieldsStrategy
	rest.TableConvertor

	Names() Names
	New() v1alpha1.Object
	NewList() runtime.Object
	// CopySpec gives one object the spec of another.
	CopySpec(to, from runtime.Object)
	// Claims turns a valid object into normalised goals. It does no I/O.
	Claims(v1alpha1.Object, cluster.Facts, time.Time) (Claims, error)
	// Publish is called only on a Kind that is no EffectsReporter. Base has it.
	Publish(context.Context, *Write) error
}

// EffectsReporter is a Kind that has more to say of a write than its Claims show.
type EffectsReporter interface {
	// Effects is called after admission and validation, with the lock held. It does no I/O, and may refuse the write.
	Effects(context.Context, *Write) (Effects, error)
}

// Names are what a kind is called.
type Names struct {
	Kind, Resource, Singular string
	Short                    []string
}

// Claims is what an object asks of the world.
type Claims struct {
	Endpoints []publish.Claim
	Warnings  []string
	// ChangesAt is when they will change with no write, if ever.
	ChangesAt time.Time
	// Schedule, on a kind with temporary access, says whom the object lets in and until when,
	// even while it claims nothing.
	Schedule *exposure.Exposure
	// Expired are the ranges whose temporary access has ended.
	Expired []string
}

// NewPath returns a Path with no kinds.
func NewPath(config Config) *Path {
	p := &Path{Config: config}
	p.Engine = &publish.Engine{Client: config.Client, Lock: config.Lock, Specs: specs{p}, Budget: config.Budget, Observer: observer{p}}
	return p
}

func (p *Path) kindOf(owner publish.Owner) *kindStore {
	for _, kind := range p.kinds {
		if kind.Names().Resource == owner.Resource {
			return kind
		}
	}
	return nil
}

// kindStore is a kind and its undecorated storage.
type kindStore struct {
	Kind
	store *backing.Store
}

func (k *kindStore) ownerOf(object v1alpha1.Object) publish.Owner {
	return publish.Owner{Resource: k.Names().Resource, Namespace: object.GetNamespace(), Name: object.GetName()}
}

func keyOf(owner publish.Owner) string {
	return backing.Key(owner.Resource, owner.Namespace, owner.Name)
}

func (c Claims) on(key publish.Key) (publish.Claim, bool) {
	i := slices.IndexFunc(c.Endpoints, func(claim publish.Claim) bool { return claim.Key == key })
	if i < 0 {
		return publish.Claim{}, false
	}
	return c.Endpoints[i], true
}

// goalOf is "" unless the object claims the endpoint as its own.
func (c Claims) goalOf(key publish.Key) publish.Goal {
	if claim, _ := c.on(key); !claim.Yields {
		return claim.Goal
	}
	return ""
}

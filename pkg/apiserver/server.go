package apiserver

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apiserver/pkg/registry/rest"
	genericapiserver "k8s.io/apiserver/pkg/server"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"
	"k8s.io/component-base/metrics/legacyregistry"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/cloud/platforms"
	"github.com/cloud-ingress/apiserver/pkg/metrics"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/version"
	"github.com/cloud-ingress/apiserver/registry"
	"github.com/cloud-ingress/apiserver/registry/commit"
)

// LockName is the Lease that makes writers take turns.
const LockName = Name + "-write"

// RepairLeaseName is the Lease of the replica that repairs.
const RepairLeaseName = Name + "-repair"

// Server is one replica.
type Server struct {
	config   *Config
	identity string
	generic  *genericapiserver.GenericAPIServer
	engine   *publish.Engine
	events   record.EventBroadcaster
	reviews  rest.Creater
	// entrances are those of the latest review during a Lockdown, or nil.
	entrances atomic.Pointer[[]v1alpha1.Entrance]
}

// New builds the Server.
func (c *Config) New() (*Server, error) {
	hostname, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	identity := fmt.Sprintf("%s_%d_%s", hostname, os.Getpid(), uuid.NewUUID())
	s := &Server{config: c, identity: identity, events: record.NewBroadcaster()}
	if s.generic, err = c.generic.Complete().New(Name, genericapiserver.NewEmptyDelegate()); err != nil {
		return nil, err
	}
	served, err := registry.New(commit.Config{
		Client:      c.client,
		Facts:       c.facts,
		Connections: &cloud.Connections{Client: c.client, Namespace: c.Namespace, Platforms: platforms.All()},
		Authorizer:  c.generic.Authorization.Authorizer,
		Events:      s.events.NewRecorder(registry.Scheme, corev1.EventSource{Component: Name}),
		Lock:        publish.NewLock(c.client, client.ObjectKey{Namespace: c.Namespace, Name: LockName}, s.identity),
		Budget:      c.WriteBudget,
		Namespace:   c.Namespace,

		AccessLimits: c.AccessLimits,
	}, c.RequiredCIDRs)
	if err != nil {
		return nil, err
	}
	s.engine = served.Engine
	s.reviews, _ = served.Storage[v1alpha1.ExposureReviews].(rest.Creater)
	if err := legacyregistry.CustomRegister(metrics.NewStateCollector(s.readState)); err != nil {
		return nil, err
	}
	return s, installGroup(s.generic, served)
}

func installGroup(server *genericapiserver.GenericAPIServer, served *registry.Registry) error {
	group := genericapiserver.NewDefaultAPIGroupInfo(v1alpha1.GroupName, registry.Scheme, metav1.ParameterCodec, registry.Codecs)
	group.NegotiatedSerializer = asApplied{withoutProtobuf{registry.Codecs}}
	group.VersionedResourcesStorageMap[v1alpha1.SchemeGroupVersion.Version] = served.Storage
	return server.InstallAPIGroup(&group)
}

// Run serves until ctx ends, and then until the last write has finished or been undone.
func (s *Server) Run(ctx context.Context) error {
	klog.InfoS("Starting", "version", version.Get(), "fips140", version.FIPS140(), "identity", s.identity)
	core, err := corev1client.NewForConfig(s.config.host)
	if err != nil {
		return err
	}
	s.events.StartRecordingToSink(&corev1client.EventSinkImpl{Interface: core.Events("")})
	defer s.events.Shutdown()
	repair, err := s.newRepairElection()
	if err != nil {
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	var background sync.WaitGroup
	background.Go(func() { repair(ctx) })
	if certificate := s.config.certificate; certificate != nil {
		background.Go(func() { certificate.Run(ctx) })
	}
	err = s.generic.PrepareRun().RunWithContext(ctx)
	stop()
	background.Wait()
	// A write whose client has left is no longer a request that the library waits for.
	s.engine.Lock.Drain()
	return err
}

// withoutProtobuf hides an encoding that our types lack. The namespace controller
// would choose it, get a 406, and never finish deleting any namespace.
type withoutProtobuf struct{ runtime.NegotiatedSerializer }

func (s withoutProtobuf) SupportedMediaTypes() []runtime.SerializerInfo {
	return slices.DeleteFunc(slices.Clone(s.NegotiatedSerializer.SupportedMediaTypes()), func(info runtime.SerializerInfo) bool {
		return info.MediaType == runtime.ContentTypeProtobuf
	})
}

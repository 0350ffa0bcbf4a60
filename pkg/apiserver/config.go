package apiserver

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"k8s.io/apiserver/pkg/admission"
	openapinamer "k8s.io/apiserver/pkg/endpoints/openapi"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/util/compatibility"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/generated/openapi"
	"github.com/cloud-ingress/apiserver/pkg/certs"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/registry"
)

// Name is what the server calls itself to the host.
const Name = "cloud-ingress-apiserver"

// maxRequestBytes is far above any object that can be stored.
const maxRequestBytes = 1 << 20

// Config is the Options, completed with what the host says of itself.
type Config struct {
	*Options
	generic *genericapiserver.RecommendedConfig
	host    *rest.Config
	client  client.WithWatch

	onOpenShift bool
	facts       cluster.Source
	// certificate is nil if someone else owns the serving certificate.
	certificate *certs.SelfManaged
}

// Config connects to the host. It never calls the cloud.
func (o *Options) Config(ctx context.Context) (*Config, error) {
	c := &Config{Options: o}
	for _, stage := range []func(context.Context) error{c.connect, c.identifyCluster, c.register, c.fitToHost, c.completeGeneric} {
		if err := stage(ctx); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *Config) connect(context.Context) (err error) {
	path := c.Generic.CoreAPI.CoreAPIKubeconfigPath
	c.Generic.Authentication.RemoteKubeConfigFile = cmp.Or(c.Generic.Authentication.RemoteKubeConfigFile, path)
	c.Generic.Authorization.RemoteKubeConfigFile = cmp.Or(c.Generic.Authorization.RemoteKubeConfigFile, path)
	if path == "" {
		c.host, err = rest.InClusterConfig()
	} else {
		c.host, err = clientcmd.BuildConfigFromFlags("", path)
	}
	if err != nil {
		return fmt.Errorf("find the cluster (outside one, set --kubeconfig): %w", err)
	}
	// The host limits us; a limit of our own would only slow a close down.
	c.host.QPS, c.host.UserAgent = -1, Name
	c.client, err = client.NewWithWatch(c.host, client.Options{Scheme: cluster.NewScheme()})
	return err
}

func (c *Config) identifyCluster(ctx context.Context) (err error) {
	c.facts, c.onOpenShift, err = c.Identify(ctx, c.client)
	return err
}

// Identify returns the source of the cluster's facts: OpenShift's own configuration, or else the flags.
func (o *Options) Identify(ctx context.Context, host client.Reader) (source cluster.Source, onOpenShift bool, err error) {
	why := "--openshift says so"
	if o.OpenShift == auto {
		onOpenShift, why, err = cluster.DetectOpenShift(ctx, host)
	} else {
		onOpenShift, err = strconv.ParseBool(o.OpenShift)
	}
	if err != nil {
		return nil, false, err
	}
	klog.InfoS("Identified the cluster", "openshift", onOpenShift, "because", why)
	if onOpenShift {
		return cluster.FromOpenShift(host), true, nil
	}
	facts, err := o.describedFacts()
	return cluster.Fixed(facts), false, err
}

// register makes sure that the host can find the server, and trust it.
func (c *Config) register(ctx context.Context) (err error) {
	where := certs.Options{Namespace: c.Namespace, ServiceName: c.ServiceName}
	if c.RegisterAPIService {
		if err := certs.Register(ctx, c.client, where, c.APIServiceAnnotations); err != nil {
			return err
		}
	}
	serving := &c.Generic.SecureServing.ServerCert
	if serving.CertKey.CertFile != "" {
		return nil
	}
	if c.certificate, err = certs.NewSelfManaged(ctx, c.client, where); err != nil {
		return err
	}
	serving.GeneratedCert = c.certificate
	return nil
}

func (c *Config) completeGeneric(context.Context) error {
	c.generic = newGenericConfig()
	c.generic.ShutdownDelayDuration = c.ShutdownDelay
	c.Generic.ExtraAdmissionInitializers = c.isolatePolicies
	if err := c.Generic.ApplyTo(c.generic); err != nil {
		return err
	}
	quota, err := c.newQuotaAdmission()
	if err != nil {
		return err
	}
	chain := admission.NewChainHandler(c.generic.AdmissionControl, quota)
	c.generic.AdmissionControl = namingGrants{Interface: chain, mapper: c.client.RESTMapper(), namespace: c.Namespace}
	return nil
}

// newGenericConfig is the part of the library's configuration that no flag changes.
func newGenericConfig() *genericapiserver.RecommendedConfig {
	generic := genericapiserver.NewRecommendedConfig(registry.Codecs)
	generic.EffectiveVersion = compatibility.DefaultBuildEffectiveVersion()
	generic.MaxRequestBodyBytes, generic.JSONPatchMaxCopyBytes = maxRequestBytes, maxRequestBytes
	generic.ShutdownSendRetryAfter = true
	generic.ShutdownWatchTerminationGracePeriod = time.Second
	generic.BuildHandlerChainFunc = func(api http.Handler, config *genericapiserver.Config) http.Handler {
		return genericapiserver.DefaultBuildHandlerChain(withVersion(withBodyLimits(withPatchTypeCheck(api))), config)
	}

	namer := openapinamer.NewDefinitionNamer(registry.NewPublicScheme())
	generic.OpenAPIConfig = genericapiserver.DefaultOpenAPIConfig(openapi.GetOpenAPIDefinitions, namer)
	generic.OpenAPIV3Config = genericapiserver.DefaultOpenAPIV3Config(openapi.GetOpenAPIDefinitions, namer)
	generic.OpenAPIConfig.Info.Title, generic.OpenAPIConfig.Info.Version = Name, v1alpha1.SchemeGroupVersion.Version
	generic.OpenAPIV3Config.Info.Title, generic.OpenAPIV3Config.Info.Version = Name, v1alpha1.SchemeGroupVersion.Version
	generic.OpenAPIConfig.PostProcessSpec = withoutStrategicPatchV2
	generic.OpenAPIV3Config.PostProcessSpec = withoutStrategicPatchV3
	return generic
}

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/artifacts"
)

// APIServiceName is the name of the server's APIService.
const APIServiceName = v1alpha1.APIServiceName

// No pods run here, so the Service leads to the balancer instead. The aggregator still verifies the Service's
// name in the certificate, but it takes an ExternalName's port from the APIService.
const kustomization = `resources: [%q]
patches:
- target: {kind: Service, name: ` + ServerName + `}
  patch: '[{"op": "replace", "path": "/spec", "value": {"type": "ExternalName", "externalName": "localhost"}}]'
- target: {kind: APIService, name: ` + APIServiceName + `}
  patch: '[{"op": "add", "path": "/spec/service/port", "value": %d}]'
`

// ServicePort is the loopback port behind the server's Service. An APIService must name it instead of 443.
func (s *Sandbox) ServicePort() int32 { return s.balancer.port() }

// Install applies an overlay, named as in Options, with its Service led to the sandbox's replicas.
func (s *Sandbox) Install(ctx context.Context, overlay string) error {
	dir, err := s.writeKustomization(overlay)
	if err != nil {
		return fmt.Errorf("preparing overlay %s: %w", overlay, err)
	}
	if err := s.runKubectl(ctx, nil, "apply", "--kustomize", dir); err != nil {
		return err
	}
	return s.waitForCRDs(ctx)
}

func (s *Sandbox) writeKustomization(overlay string) (string, error) {
	root, err := os.MkdirTemp(stateDir(s.options.Dir), "install-")
	if err != nil {
		return "", err
	}
	if !filepath.IsAbs(overlay) {
		if err := os.CopyFS(root, artifacts.Files); err != nil {
			return "", err
		}
		overlay = filepath.Join(root, "deploy", overlay)
	}
	// Kustomize refuses an absolute path, so the overlay is reached through a link.
	dir := filepath.Join(root, "sandbox")
	if err := errors.Join(os.Mkdir(dir, 0o700), os.Symlink(overlay, filepath.Join(dir, "overlay"))); err != nil {
		return "", err
	}
	return dir, os.WriteFile(filepath.Join(dir, "kustomization.yaml"), fmt.Appendf(nil, kustomization, "overlay", s.ServicePort()), 0o600)
}

// WaitAvailable waits until the host proxies, lists in discovery and documents the server's API.
func (s *Sandbox) WaitAvailable(ctx context.Context) error {
	var nudged time.Time
	err := eventually(ctx, func(ctx context.Context) error {
		err := s.checkAvailable(ctx)
		if err != nil && time.Since(nudged) > 2*time.Second {
			nudged = time.Now()
			return errors.Join(err, s.nudgeAggregator(ctx))
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("waiting for APIService %s (logs are in %s): %w", APIServiceName, s.LogDir(), err)
	}
	return nil
}

func (s *Sandbox) checkAvailable(ctx context.Context) error {
	host, err := discovery.NewDiscoveryClientForConfig(s.Config(Admin))
	if err != nil {
		return err
	}
	path := "apis/" + v1alpha1.SchemeGroupVersion.String()
	if err := host.RESTClient().Get().AbsPath(path).Do(ctx).Error(); err != nil {
		return err
	}
	if _, _, err := host.ServerGroupsAndResources(); err != nil {
		return err
	}
	documented, err := host.OpenAPIV3().Paths()
	if err == nil && documented[path] == nil {
		return fmt.Errorf("the host's OpenAPI lacks %s", path)
	}
	return err
}

// nudgeAggregator stands in for the change of endpoints that makes a real cluster's aggregator look again at once.
func (s *Sandbox) nudgeAggregator(ctx context.Context) error {
	service := &apiregistrationv1.APIService{}
	service.Name = APIServiceName
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{"sandbox.%s/probed":%q}}}`, v1alpha1.GroupName, time.Now().Format(time.RFC3339Nano))
	return s.Client.Patch(ctx, service, client.RawPatch(types.MergePatchType, patch))
}

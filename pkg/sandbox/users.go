package sandbox

import (
	"bytes"
	"context"
	_ "embed" // For users.yaml.
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/cloud-ingress/apiserver/pkg/sandbox/controlplane"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/process"
)

// User names a kubeconfig.
type User string

const (
	// Admin may do everything.
	Admin User = "admin"
	// SRE has the responder role, and may impersonate backplane-cluster-admin, who is a cluster admin.
	SRE User = "sre"
	// Hive is a cluster admin.
	Hive User = "hive"
	// DedicatedAdmin is a customer, who can read our kinds and cannot write them.
	DedicatedAdmin User = "dedicated-admin"
)

var identities = map[User]controlplane.User{
	Admin: controlplane.Admin,
	SRE: {
		Name:   "system:serviceaccount:openshift-backplane-srep:sre",
		Groups: []string{"system:serviceaccounts", "system:serviceaccounts:openshift-backplane-srep"},
	},
	Hive:           {Name: "hive"},
	DedicatedAdmin: {Name: "dedicated-admin", Groups: []string{"dedicated-admins"}},
}

//go:embed users.yaml
var usersManifest []byte

func identitiesBesideAdmin() []controlplane.User {
	return []controlplane.User{identities[SRE], identities[Hive], identities[DedicatedAdmin]}
}

func (s *Sandbox) addUsers(ctx context.Context) error {
	for user := range identities {
		if err := controlplane.WriteKubeconfig(s.Kubeconfig(user), s.Config(user), Namespace); err != nil {
			return err
		}
	}
	return s.runKubectl(ctx, usersManifest, "apply", "--validate=false", "--filename=-")
}

// Config returns a user's client configuration.
func (s *Sandbox) Config(user User) *rest.Config { return s.Host.Config(identities[user]) }

// Kubeconfig returns the path of a user's kubeconfig.
func (s *Sandbox) Kubeconfig(user User) string {
	return filepath.Join(s.options.Dir, string(user)+".kubeconfig")
}

// Kubectl prepares kubectl for a user, with none of the caller's own clusters, preferences or caches.
func (s *Sandbox) Kubectl(ctx context.Context, user User, args ...string) *exec.Cmd {
	command := process.Command(ctx, s.Binaries.Kubectl, args...)
	command.Env = []string{"KUBECONFIG=" + s.Kubeconfig(user), "HOME=" + stateDir(s.options.Dir), "PATH=" + os.Getenv("PATH")}
	return command
}

func (s *Sandbox) runKubectl(ctx context.Context, stdin []byte, args ...string) error {
	command := s.Kubectl(ctx, Admin, args...)
	command.Stdin = bytes.NewReader(stdin)
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("kubectl %s: %w\n%s", strings.Join(args, " "), err, output)
	}
	return nil
}

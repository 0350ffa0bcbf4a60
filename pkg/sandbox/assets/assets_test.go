package assets

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
)

func useEmptyCache(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("HOME", t.TempDir())
}

func TestConcurrentCallersFillTheCacheOnce(t *testing.T) {
	g := NewWithT(t)
	useEmptyCache(t)
	var fills atomic.Int32
	var callers errgroup.Group
	for range 4 {
		callers.Go(func() error {
			_, err := cached(t.Context(), "tool", func(dir string) error {
				fills.Add(1)
				return os.Mkdir(dir, 0o755)
			})
			return err
		})
	}
	g.Expect(callers.Wait()).To(Succeed())
	g.Expect(fills.Load()).To(BeEquivalentTo(1))
}

func TestAnInterruptedFillIsRedoneFromScratch(t *testing.T) {
	g := NewWithT(t)
	useEmptyCache(t)
	_, err := cached(t.Context(), "tool", func(dir string) error {
		return errors.Join(os.MkdirAll(filepath.Join(dir, "partial"), 0o755), errors.New("interrupted"))
	})
	g.Expect(err).To(MatchError("interrupted"))

	dir, err := cached(t.Context(), "tool", func(dir string) error { return os.Mkdir(dir, 0o755) })
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(filepath.Join(dir, "partial")).NotTo(BeAnExistingFile())
}

func TestKubebuilderAssetsComeBeforeThePath(t *testing.T) {
	g := NewWithT(t)
	assets, path := t.TempDir(), t.TempDir()
	for _, file := range []string{assets + "/kube-apiserver", assets + "/etcd", path + "/etcd", path + "/kubectl"} {
		g.Expect(os.WriteFile(file, nil, 0o755)).To(Succeed())
	}
	t.Setenv("KUBEBUILDER_ASSETS", assets)
	t.Setenv("PATH", path)
	g.Expect(Kubernetes(t.Context())).To(Equal(Binaries{APIServer: assets + "/kube-apiserver", Etcd: assets + "/etcd", Kubectl: path + "/kubectl"}))
}

func TestCRDsComeFromTheModuleInGoMod(t *testing.T) {
	g := NewWithT(t)
	g.Expect(os.ReadFile("../../../go.mod")).To(ContainSubstring(strings.Replace(openShiftAPI, "@", " ", 1)))
	g.Expect(OpenShiftCRDs(t.Context())).To(ContainElements(
		HaveField("Name", "ingresscontrollers.operator.openshift.io"),
		HaveField("Name", "proxies.config.openshift.io"),
	))
}

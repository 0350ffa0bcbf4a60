// Package framework runs a sandbox for Ginkgo specs, and drives it through real kubectl.
package framework

import (
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/gofrs/flock"
	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
)

var binDir = RepoFile("bin")

// Build brings the programs in bin/ up to date. Call it once, in BeforeSuite.
// The suites share that directory, so that each does not link them again.
func Build(ctx context.Context) {
	ginkgo.GinkgoHelper()
	dependOnSources()
	gomega.Expect(os.MkdirAll(binDir, 0o755)).To(gomega.Succeed())
	lock := flock.New(filepath.Join(binDir, ".lock"))
	gomega.Expect(lock.Lock()).To(gomega.Succeed())
	defer lock.Close()
	build := exec.CommandContext(ctx, "go", "build", "-o", binDir+string(os.PathSeparator), "./cmd/...")
	build.Dir = RepoFile()
	output, err := build.CombinedOutput()
	gomega.Expect(err).NotTo(gomega.HaveOccurred(), "go build:\n%s", output)
}

// Binary returns the path of a program that Build built.
func Binary(name string) string { return filepath.Join(binDir, name) }

// RepoFile returns the absolute path of a file in the repository.
func RepoFile(path ...string) string {
	_, self, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(self), "..", "..", filepath.Join(path...))
}

// dependOnSources lists the source directories, which makes go test's cache notice a change in them.
// It would not otherwise, since the programs are not part of the test binary.
func dependOnSources() {
	root := RepoFile()
	gomega.Expect(filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != root && strings.HasPrefix(entry.Name(), ".") {
			return filepath.SkipDir
		}
		return err
	})).To(gomega.Succeed())
}

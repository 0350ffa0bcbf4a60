package assets

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// cached returns a directory in the user's cache that fill has completed, in this process or another.
// It is filled in place, under a lock, because a conda environment cannot be moved.
func cached(ctx context.Context, name string, fill func(dir string) error) (dir string, err error) {
	root, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("finding a cache directory: %w", err)
	}
	root = filepath.Join(root, "cloud-ingress-sandbox")
	dir = filepath.Join(root, name)
	if isComplete(dir) {
		return dir, nil
	}
	if err := os.MkdirAll(root, 0o755); err != nil {
		return "", err
	}
	// One lock serves every entry, since installs share micromamba's package cache.
	lock := flock.New(filepath.Join(root, "lock"))
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return "", fmt.Errorf("waiting for %s: %w", lock.Path(), err)
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()
	if isComplete(dir) {
		return dir, nil
	}
	return dir, refill(dir, fill)
}

const completeMarker = ".complete"

func isComplete(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, completeMarker))
	return err == nil
}

func refill(dir string, fill func(dir string) error) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := fill(dir); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, completeMarker), nil, 0o644)
}

func fromCondaForge(ctx context.Context, name string, packages ...string) (string, error) {
	return cached(ctx, name, func(dir string) error {
		micromamba, err := exec.LookPath("micromamba")
		if err != nil {
			return fmt.Errorf("installing from conda-forge: %w", err)
		}
		fmt.Fprintf(os.Stderr, "Installing %v from conda-forge into %s (first use only)\n", packages, dir)
		args := append([]string{"create", "--yes", "--quiet", "--prefix", dir, "--override-channels", "--channel", "conda-forge"}, packages...)
		if output, err := exec.CommandContext(ctx, micromamba, args...).CombinedOutput(); err != nil {
			return fmt.Errorf("micromamba: %w\n%s", err, output)
		}
		return nil
	})
}

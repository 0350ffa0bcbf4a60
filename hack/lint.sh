#!/usr/bin/env bash
# Runs the pinned golangci-lint, which is installed into the user's cache on first use.
set -euo pipefail
cd "$(dirname "$0")/.."

version=2.12.2
prefix="${XDG_CACHE_HOME:-$HOME/.cache}/cloud-ingress/golangci-lint-$version"
if [ ! -x "$prefix/bin/golangci-lint" ]; then
  if command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "golangci-lint=$version"
  else
    GOBIN="$prefix/bin" go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version"
  fi
fi
exec "$prefix/bin/golangci-lint" run "$@"

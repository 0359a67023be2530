#!/usr/bin/env bash
# The benchmark module is tidy and lint-clean, its generated code is current, and its tests pass. Nothing is timed.
source "$(dirname "$0")/../lib.sh"

copy_checkout "$scratch/copy"
cd "$scratch/copy/bench"
cp -R . "$scratch/before"
go mod tidy -diff
go generate ./...
diff -ru "$scratch/before" .
go test ./...
lint

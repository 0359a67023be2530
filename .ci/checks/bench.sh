#!/usr/bin/env bash
# The benchmark module is tidy and lint-clean, and its generated code is current. No benchmark runs.
source "$(dirname "$0")/../lib.sh"

copy_checkout "$scratch/copy"
cd "$scratch/copy/bench"
cp -R . "$scratch/before"
go mod tidy -diff
go generate ./...
diff -ru "$scratch/before" .
lint

#!/usr/bin/env bash
# All code, generated code too, is clean under gofmt, go vet and staticcheck, and go.mod is tidy.
source "$(dirname "$0")/../lib.sh"

go mod tidy -diff
copy_checkout "$scratch/copy"
cd "$scratch/copy"
lint

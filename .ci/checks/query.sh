#!/usr/bin/env bash
# The published FIPA query spec generates unchanged, and reaches each of its answers on a node.
source "$(dirname "$0")/../lib.sh"

go build -o "$scratch/lccgen" ./cmd/lccgen
enter_module
"$scratch/lccgen" -o query "$specs/published/query.lcc"
cp "$root/.ci/query/main.go" .
lint
go run -race .

#!/usr/bin/env bash
# The race detector finds nothing in the packages that start goroutines. The generator starts none, and is many times
# slower under the detector. Vet is off because lint.sh runs it.
source "$(dirname "$0")/../lib.sh"

# The detector also makes SQLite and the NATS server, which are all Go, too slow for the long sizes of the backends' suite.
backends='/lcc/lcc(nats|postgres|sqlite)$'
go list ./lcc/... ./generated/... ./examples/... ./internal/e2e/*/ ./internal/testutil/pgtest >"$scratch/packages"
go test -race -vet=off -tags long $(grep -vE "$backends" "$scratch/packages")
go test -race -vet=off $(grep -E "$backends" "$scratch/packages")

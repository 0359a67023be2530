#!/usr/bin/env bash
# The race detector finds nothing in the packages that start goroutines. The compiler starts none, and is many times
# slower under the detector. Vet is off because lint.sh runs it.
source "$(dirname "$0")/../lib.sh"

# The detector also makes SQLite and the NATS server, which are all Go, too slow for the long sizes of the backends' suite.
backends='/lcc/lcc(nats|postgres|sqlite)$'
go list ./lcc/... ./generated/... ./examples/... ./internal/e2e/*/ ./internal/lsp/... ./internal/testutil/pgtest >"$scratch/packages"
# One of these runs only the checker, and the other a program that is built without the detector.
unwatched='^Test(EveryProtocolPassesTheChecker|RandomConversations)$'
go test -race -vet=off -tags long -skip "$unwatched" $(grep -vE "$backends" "$scratch/packages")
go test -race -vet=off $(grep -E "$backends" "$scratch/packages")

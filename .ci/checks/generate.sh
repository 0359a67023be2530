#!/usr/bin/env bash
# The committed generated code is current, and the README's first command works.
source "$(dirname "$0")/../lib.sh"

copy_checkout "$scratch/before"
cp -R "$scratch/before" "$scratch/after"
cd "$scratch/after"
go generate ./...
diff -ru ../before .

rm -r examples/contractnet/protocol
bash -ec "$(grep -m1 '^go generate' README.md)" | grep '^awarded: '

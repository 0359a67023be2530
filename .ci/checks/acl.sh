#!/usr/bin/env bash
# Every message captured from JADE is read with the right values.
source "$(dirname "$0")/../lib.sh"

enter_module
cp "$root/.ci/acl/main.go" .
lint
go run . "$root/../shared/fipa-acl"

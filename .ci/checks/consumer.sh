#!/usr/bin/env bash
# Another module can use lccgen as a tool, vendored and offline too, or as an installed binary.
source "$(dirname "$0")/../lib.sh"

GOBIN=$scratch/bin go install ./cmd/lccgen

# Git gets a configuration of its own, in which the module's URL leads to a snapshot of the checkout.
copy_checkout "$scratch/origin"
export GIT_CONFIG_GLOBAL=$scratch/gitconfig GIT_CONFIG_NOSYSTEM=1
git config --global user.name CI
git config --global user.email ci@example.com
git config --global "url.file://$scratch/origin.insteadOf" "https://$module"
git -C "$scratch/origin" init -q -b main
git -C "$scratch/origin" add -A
git -C "$scratch/origin" commit -q -m Snapshot

# The snapshot's pseudo-version must not outlive this script, so it goes into a module cache of
# its own. The real cache serves the dependencies, whose sums the checkout already has.
go mod download
export GOPROXY="file://$(go env GOMODCACHE)/cache/download,$(go env GOPROXY)"
export GOMODCACHE=$scratch/modcache GOPRIVATE=$module

mkdir "$scratch/app"
cd "$scratch/app"
go mod init example.com/app
cp "$root/go.sum" .
cat >hello.lcc <<'LCC'
//lcc:type Name = example.com/app/people.Name
a(caller(Name), C) :: hello(Name) => a(callee, D).
a(callee, D) :: hello(Name) <= a(caller, C).
LCC
mkdir people
printf 'package people\n\ntype Name string\n' >people/people.go
cat >main.go <<GO
package main

//go:generate go tool lccgen -o hello hello.lcc

import (
	"context"
	"fmt"
	"log"

	"example.com/app/hello"
	"$module/lcc"
)

func main() {
	ctx := context.Background()
	node := lcc.NewNode(lcc.WithTrace(func(t lcc.Trace) { fmt.Println(t) }))
	if _, err := hello.ServeCallee(ctx, node, "bo", hello.CalleeHooks{}); err != nil {
		log.Fatal(err)
	}
	if _, err := hello.RunCaller(ctx, node, "ann", hello.CallerHooks{}, hello.Cast{Callee: "bo"}, "Ann"); err != nil {
		log.Fatal(err)
	}
}
GO

converse() { go run . | grep -Fx 'ann -> bo: hello("Ann")'; }

go get -tool "$module/cmd/lccgen@main"
go generate ./...
converse
go mod vendor
mv hello "$scratch/first"

export GOPROXY=off GOMODCACHE=$scratch/empty
go generate ./...
diff -r "$scratch/first" hello
converse

rm -r hello
"$scratch/bin/lccgen" -o hello hello.lcc
diff -r "$scratch/first" hello
converse

#!/usr/bin/env bash
# The VS Code extension passes its tests and packages. It needs Node.js 20 or later.
source "$(dirname "$0")/../lib.sh"

copy_checkout "$scratch/copy"
cd "$scratch/copy/editors/vscode"
npm ci --prefer-offline --no-audit --no-fund
npm test
npm run package
test -s lcc.vsix

# An address in the lock file would tie it to one registry.
(! grep '"resolved"' package-lock.json)
# Go's tools do not skip node_modules, so a Go file there would join ./... in every checkout that has installed it.
find node_modules -name '*.go' | (! grep .)

# Sourced by the CI scripts. It moves to the checkout, and gives each script a scratch directory.
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/.."
root=$PWD
module=$(go list -m)
scratch=$(mktemp -d)
trap 'chmod -R u+w "$scratch"; rm -rf "$scratch"' EXIT

# -trimpath lets builds in different scratch directories share the build cache.
export GOWORK=off GOFLAGS='-trimpath -buildvcs=false'

# copy_checkout DIR copies the files that git tracks or would add, as they are now.
copy_checkout() {
	mkdir -p "$1"
	git -C "$root" ls-files -z --cached --others --exclude-standard |
		tar -C "$root" --null --ignore-failed-read -T - -cf - | tar -C "$1" -xf -
}

# lint checks the module in the current directory. It first removes the header that hides
# generated files from staticcheck, so call it only in a copy.
lint() {
	find . -name '*_lcc.go' -exec sed -i '/^\/\/ Code generated .* DO NOT EDIT\.$/,+1d' {} +
	gofmt -l . | (! grep .)
	go vet ./...
	go run honnef.co/go/tools/cmd/staticcheck@v0.8.2 ./...
}

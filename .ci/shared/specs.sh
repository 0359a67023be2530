#!/usr/bin/env bash
# Each shared spec is accepted or refused as its row of EXPECT.tsv says, and its Go is lint-clean.
source "$(dirname "$0")/../lib.sh"

tables=("$root"/../shared/specs/*/EXPECT.tsv "$root"/../shared/checker/EXPECT.tsv)
python3 ../shared/specs/check "${tables[@]%/*}"

go build -o "$scratch/lccgen" ./cmd/lccgen
mkdir "$scratch/module"
cd "$scratch/module"
go mod init scratch 2>/dev/null
go mod edit -require "$module@v0.0.0" -replace "$module=$root"
# The linters compile each package, and none of them is run.
GOFLAGS+=" '-gcflags=scratch/...=-N -l -dwarf=false'"
for table in "${tables[@]}"; do
	while IFS=$'\t' read -r file directive outcome _; do
		[[ $file != \#* && $outcome != invalid ]] || continue
		flags=(-force -o "$(basename "${table%/*}")/${file%.lcc}")
		[[ $directive == - ]] || flags+=(-set "$directive")
		"$scratch/lccgen" "${flags[@]}" "${table%/*}/$file" 2>"$scratch/said" || { cat "$scratch/said"; exit 1; }
	done <"$table"
done
lint

#!/usr/bin/env bash
# Each shared spec is accepted or refused as its row of EXPECT.tsv says, and its Go is lint-clean.
source "$(dirname "$0")/../lib.sh"

python3 "$specs/check"
python3 "$specs/check" "$specs/../checker"
"$specs/../faults/run" 'bid-loses|close-after|fipa|handler-state|transient|idle-and-age|long-work|payload-size|renamed-field|replicas|run-ignores|sigterm|slow-handler|thousand|volatile|wake-at'

go build -o "$scratch/lccgen" ./cmd/lccgen
enter_module
for table in "$specs"/*/EXPECT.tsv "$specs"/../checker/EXPECT.tsv; do
	while IFS=$'\t' read -r file directive outcome _; do
		[[ $file != \#* && $outcome != invalid ]] || continue
		flags=(-force -o "$(basename "${table%/*}")/${file%.lcc}")
		[[ $directive == - ]] || flags+=(-set "$directive")
		"$scratch/lccgen" "${flags[@]}" "${table%/*}/$file" 2>"$scratch/said" || { cat "$scratch/said"; exit 1; }
	done <"$table"
done
lint

#!/usr/bin/env bash
# The shared programs, each of which looks for one fault through the public API, find none.
source "$(dirname "$0")/../lib.sh"

../shared/faults/run 'bid-loses|close-after|fipa|handler-state|transient|idle-and-age|long-work|payload-size|renamed-field|replicas|run-ignores|sigterm|slow-handler|thousand|volatile|wake-at'

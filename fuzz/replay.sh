#!/usr/bin/env bash
# Usage: replay.sh PROGRAM NAME. Runs a target that is linked with replay.cpp on its seeds, then on its kept corpus.
set -euo pipefail
corpus=$(dirname "$0")/corpus/$2

"$1" "$corpus"
[[ -f $corpus.tar.xz ]] || exit 0
unpacked=$(mktemp -d)
trap 'rm -r "$unpacked"' EXIT
tar -xf "$corpus.tar.xz" -C "$unpacked"
"$1" "$unpacked"

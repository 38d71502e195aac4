#!/usr/bin/env bash
# compare.sh EXPECTED COMMAND...: runs the command in a scratch folder, and fails unless it prints that file.
set -euo pipefail
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
(cd "$folder" && "${@:2}") | diff -u "$1" -

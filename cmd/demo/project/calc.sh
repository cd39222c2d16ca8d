#!/bin/sh
# usage: sh calc.sh OPERATION NUMBER...
set -eu
cd "$(dirname "$0")"
for op in ops/*.sh; do . "./$op"; done
"$@"

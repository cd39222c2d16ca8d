#!/bin/sh
set -eu
expect() {
	want=$1
	shift
	got=$(sh calc.sh "$@")
	[ "$got" = "$want" ] || { echo "FAIL: $* gave $got, not $want"; exit 1; }
	echo "ok: $* is $got"
}
for test in tests/*.sh; do . "./$test"; done

#!/bin/sh
# Gives each harness $1 seconds of plain libFuzzer. With a second argument, then writes the corpora's counts to profile.h.
set -eu
for corpus in corpus-*; do
    index=${corpus#corpus-} deadline=$(($(date +%s) + $1))
    # A crash ends libFuzzer, so it is started again until the time is up.
    while left=$((deadline - $(date +%s))) && [ "$left" -gt 0 ]; do
        "./fuzz-$index" "$corpus" -max_total_time="$left" -timeout=2 -dict=dictionary >/dev/null 2>said || true
        grep -q INITED said || { echo "error: libFuzzer did not get past $corpus"; exit 1; }
    done
    [ $# = 1 ] || LLVM_PROFILE_FILE=%m.profraw "./count-$index" "$corpus" >/dev/null 2>&1
done
[ $# = 1 ] || llvm-profdata merge -text -o profile.h ./*.profraw
echo "$1" >>seconds.h

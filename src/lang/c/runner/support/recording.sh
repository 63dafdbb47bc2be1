#!/bin/sh
# Takes the place of the compilers, ar and chmod while a project's own build runs.

# The sandbox changes no file's mode, but a copy has the mode of its original.
make_executable() {
    [ -f "$1" ] && [ ! -x "$1" ] || return 0
    cp -- "$0" "$1.$$" && cat -- "$1" >"$1.$$" && mv -f -- "$1.$$" "$1"
}

case ${0##*/} in
chmod)
    while [ $# -gt 0 ]; do
        case $1 in -[Rfv]) shift ;; *) break ;; esac
    done
    case $1 in *[+=]*[xX]* | [1357][0-7][0-7] | [0-7][1357][0-7][0-7]) ;; *) exit 0 ;; esac
    shift
    for file; do make_executable "$file" || exit; done
    exit 0
    ;;
ar) kind=ar tool=$ORACULUM_AR extra= ;;
*++) kind=cc tool=$ORACULUM_CLANG extra="--driver-mode=g++ $ORACULUM_BUILD_FLAGS" ;;
*) kind=cc tool=$ORACULUM_CLANG extra=$ORACULUM_BUILD_FLAGS ;;
esac

# shellcheck disable=SC2086
"$tool" "$@" $extra
status=$?
[ -z "$ORACULUM_RECORDS" ] || printf '%s\0' $(($# + 3)) $kind $status "$(pwd -P)" "$@" >>"$ORACULUM_RECORDS/$$"
[ $status = 0 ] && [ $kind = cc ] || exit $status

output=a.out last=
for argument; do
    case $last in -o) output=$argument ;; esac
    case $argument in -c | -E | -S) exit 0 ;; -o?*) output=${argument#-o} ;; esac
    last=$argument
done
make_executable "$output"

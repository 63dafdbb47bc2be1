#!/bin/sh
# Stands in for git where a build asks for its own version. The copy that is built has no history.
case " $* " in
*" describe "*) echo v0.0.0 ;;
*" rev-parse "* | *" rev-list "*) echo 0000000 ;;
esac

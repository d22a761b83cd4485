#!/bin/sh
# Runs a compiler's command, and if it fails, runs it again with warnings as warnings. A newcomer's
# compiler may warn of more than ours does. The first try has the very flags of build/release, so
# ccache gives that build every object which has no warning, and none which has.

if messages=$("$@" 2>&1); then
  [ -z "$messages" ] || printf '%s\n' "$messages" >&2
else
  exec "$@" -Wno-error
fi

# shellcheck shell=bash
# tract and candle.

install_rust() { :; }

# shellcheck shell=bash
# The browser build.

install_web_tools() { :; }

# shellcheck shell=bash
# The browser build.

install_web_tools() {
  local stamp
  stamp=web/node_modules/.installed-$(cksum <web/package-lock.json | cut -d' ' -f1)
  [[ ! -e $stamp ]] || return 0
  echo "dev: installing web/package-lock.json" >&2
  npm ci --prefix web --no-audit --no-fund --ignore-scripts --loglevel=error >/dev/null
  touch "$stamp"
}

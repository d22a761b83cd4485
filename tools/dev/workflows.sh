# shellcheck shell=bash
# The linter of GitHub's workflows.

install_actionlint() {
  local version=1.7.12 platform=linux-64 folder
  [[ $(uname -m) != aarch64 ]] || platform=linux-aarch64
  folder=$MORTAR_DEPS/actionlint-$version
  if [[ ! -d $folder ]]; then
    echo "dev: installing actionlint $version into $folder" >&2
    python3 cmake/fetch_package.py conda "actionlint ==$version" "$folder" bin/actionlint \
      --platform $platform
  fi
  export PATH="$folder:$PATH"
}

# Shared by the scripts here. It moves to the repository's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# install_packages PURPOSE...: installs what scripts/packages.txt lists for those purposes, if it is missing.
install_packages() {
  local purpose package missing=() as_root=()
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu; the equivalents of scripts/packages.txt must be installed." >&2
    return
  fi
  while read -r purpose package; do
    if [[ " $* " == *" $purpose "* && $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed* ]]; then
      missing+=("$package")
    fi
  done <scripts/packages.txt
  ((${#missing[@]} > 0)) || return 0
  echo "Installing ${missing[*]}" >&2
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "${missing[@]}"
}

# build PRESET [TARGET...]
build() {
  cmake --preset "$1" --log-level=WARNING ${WARPMARK_WERROR:+-DWARPMARK_WERROR=ON} >/dev/null
  cmake --build --preset "$1" --target "${@:2}"
}

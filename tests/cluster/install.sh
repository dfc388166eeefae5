#!/usr/bin/env bash
# Functions with which the `run` scripts install what their suites need. Suites may run at the same
# time, so each installation holds a lock.

fail() {
  echo "$0: $*" >&2
  exit 1
}

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# install_packages PACKAGE...
install_packages() {
  local apt=(flock /run/lock/consign-apt env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  as_root "${apt[@]}" update &&
    as_root "${apt[@]}" -o DPkg::Lock::Timeout=300 install -y --no-install-recommends "$@"
}

install_postgres() {
  if [ -z "${CONSIGN_POSTGRES_BIN:-}" ] && ! command -v initdb >/dev/null &&
    ! compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null; then
    install_packages postgresql ||
      fail "cannot install PostgreSQL with apt-get; install it, or set CONSIGN_POSTGRES_BIN"
  fi
}

# install_minio TARGET_DIRECTORY: sets CONSIGN_MINIO.
install_minio() {
  CONSIGN_MINIO=${CONSIGN_MINIO:-$(command -v minio || true)}
  [ -x "$CONSIGN_MINIO" ] && return
  CONSIGN_MINIO=$1/minio/bin/minio
  mkdir -p "$1"
  (
    flock 9
    [ -x "$CONSIGN_MINIO" ] && exit
    command -v micromamba >/dev/null ||
      fail "MinIO is missing, and so is micromamba to install it; install either, or set CONSIGN_MINIO"
    micromamba create --quiet --yes --prefix "$1/minio" --channel conda-forge minio-server ||
      fail "cannot install minio-server from conda-forge; install MinIO, and set CONSIGN_MINIO"
  ) 9>"$1/minio.lock"
}

# install_venv REQUIREMENTS DIRECTORY: makes DIRECTORY/venv.
install_venv() {
  mkdir -p "$2"
  (
    flock 9
    cmp -s "$1" "$2/installed" && exit
    python3 -m venv --clear "$2/venv"
    "$2/venv/bin/pip" install --quiet --disable-pip-version-check -r "$1"
    cp "$1" "$2/installed"
  ) 9>"$2/venv.lock"
}

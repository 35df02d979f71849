#!/bin/sh
# Installs the system packages that Benchside needs and this machine lacks.
set -eu
python=$1
shift  # the rest are programs, each in a package of the same name, or as PROGRAM:PACKAGE

"$python" -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))' || {
    echo "Benchside needs Python 3.11 to 3.13, as Genesis does. Name one: make PYTHON=python3.11" >&2
    exit 1
}

missing=
"$python" -c 'import ensurepip' 2>/dev/null ||
    missing=$("$python" -c 'import sys; print(" python3.%d-venv" % sys.version_info[1])')
# Genesis loads these even for a scene with no camera.
for pair in libGL.so.1:libgl1 libEGL.so.1:libegl1 libXrender.so.1:libxrender1; do
    "$python" -c "import ctypes; ctypes.CDLL('${pair%:*}')" 2>/dev/null || missing="$missing ${pair#*:}"
done
for program in "$@"; do
    command -v "${program%:*}" >/dev/null || missing="$missing ${program#*:}"
done
[ -n "$missing" ] || exit 0

command -v apt-get >/dev/null || {
    echo "Install your system's equivalent of these Debian packages, then try again:$missing" >&2
    exit 1
}
echo "Installing system packages:$missing"
sudo=sudo
[ "$(id -u)" != 0 ] || sudo=
$sudo apt-get update -qq
# shellcheck disable=SC2086
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing

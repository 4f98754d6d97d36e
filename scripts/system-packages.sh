#!/bin/sh
# Installs the system packages that the tests need, through apt where it may. Elsewhere it names them.
set -eu

missing=""
ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || command -v initdb >/dev/null || missing="$missing postgresql"
command -v bwrap >/dev/null || missing="$missing bubblewrap"
command -v chromium >/dev/null || missing="$missing chromium"
command -v npm >/dev/null || missing="$missing npm"
[ -x /usr/bin/curl ] || missing="$missing curl"
[ -x /usr/bin/python3 ] || missing="$missing python3"
[ -n "$missing" ] || exit 0

if [ "$(id -u)" = 0 ]; then as_root=""; else as_root="sudo -n"; fi
if command -v apt-get >/dev/null && $as_root true 2>/dev/null; then
    $as_root apt-get update -qq
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $missing
else
    echo "The tests need these packages, by their Debian names:$missing. Install them and run make test again." >&2
    exit 1
fi

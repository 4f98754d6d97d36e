#!/bin/sh
# Prints the first Python for which every package in requirements.lock has a wheel. The given one is tried first.
set -eu

# Prints why this Python will not do, or nothing. Old Pythons have to be able to run it too.
obstacle='
import platform, sys, sysconfig

def release(text):
    return [int(part) for part in text.split(".")[:2] if part.isdigit()]

system, machine = platform.system(), platform.machine()
if platform.python_implementation() != "CPython" or sysconfig.get_config_var("Py_GIL_DISABLED"):
    print("it is not the standard build of CPython")
elif not (3, 11) <= sys.version_info[:2] <= (3, 14):
    print("it is Python %d.%d" % sys.version_info[:2])
elif system == "Darwin":
    if machine != "arm64":
        print("it is built for Intel Macs")
    elif release(platform.mac_ver()[0]) < [14]:
        print("this is macOS " + platform.mac_ver()[0])
elif system != "Linux" or machine not in ("x86_64", "aarch64"):
    print("this is %s on %s" % (system, machine))
elif sys.maxsize < 2 ** 32:
    print("it is a 32-bit build")
elif platform.libc_ver()[0] != "glibc" or release(platform.libc_ver()[1]) < [2, 28]:
    print("this Linux has no glibc 2.28 or later")
'

tried=""
for candidate in "$1" python3 python3.14 python3.13 python3.12 python3.11 python; do
    case $tried in *"  $candidate will"*) continue ;; esac
    why=$("$candidate" -c "$obstacle" 2>/dev/null) || continue
    if [ -z "$why" ]; then
        echo "$candidate"
        exit
    fi
    tried="$tried  $candidate will not do: $why.
"
done

cat >&2 <<END
Found no Python that bide's dependencies have wheels for.
${tried}bide needs CPython 3.11 to 3.14, on one of these:
  Linux on x86-64 or ARM64, with glibc 2.28 or later (on Windows, use WSL 2)
  macOS 14 or later on Apple silicon
Install such a Python, or name it: make run PYTHON=/path/to/python
END
exit 1

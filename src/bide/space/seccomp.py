"""The system calls that a space may not make, as the filter program that bubblewrap loads."""

import errno
import struct

# Each has its number on x86_64 and on aarch64, and the error that makes programs do without it.
_DENIED = {
    # The kernel's keyrings are not namespaced, and may hold the owner's keys.
    "add_key": (248, 217, errno.ENOSYS),
    "request_key": (249, 218, errno.ENOSYS),
    "keyctl": (250, 219, errno.ENOSYS),
    # Disk or memory that the limits would not see, or not in time.
    "fallocate": (285, 47, errno.EOPNOTSUPP),
    "memfd_create": (319, 279, errno.ENOSYS),
    "memfd_secret": (447, 447, errno.ENOSYS),
    "shmget": (29, 194, errno.ENOSYS),
    "msgget": (68, 186, errno.ENOSYS),
    # Where kernel exploits tend to start.
    "bpf": (321, 280, errno.EPERM),
    "io_uring_setup": (425, 425, errno.ENOSYS),
    "perf_event_open": (298, 241, errno.EPERM),
    "userfaultfd": (323, 282, errno.EPERM),
    # A filter cannot read its flags. The C library falls back on `clone`.
    "clone3": (435, 435, errno.ENOSYS),
}
# By first argument: a user namespace would allow mounts, and a VM socket passes by the network namespace.
_CLONE, _UNSHARE, _SOCKET = (56, 220), (272, 97), (41, 198)
_NEW_USER_NAMESPACE, _VM_SOCKET = 0x10000000, 40

_MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
_X32_CALLS = 0x40000000
_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT = 0, 4, 16
_ALLOW, _FAIL = 0x7FFF0000, 0x00050000


def program(machine: str) -> bytes | None:
    """None for a processor whose numbers are not listed here."""
    if machine not in _MACHINES:
        return None
    column, architecture = _MACHINES[machine]
    # An instruction is its code, how many to skip if true and if false, and its operand.
    steps = [
        (_LOAD, 0, 0, _ARCHITECTURE),
        (_IF_EQUAL, 1, 0, architecture),
        (_RETURN, 0, 0, _FAIL | errno.ENOSYS),
        (_LOAD, 0, 0, _NUMBER),
        (_IF_ANY_BIT, 0, 1, _X32_CALLS),
        (_RETURN, 0, 0, _FAIL | errno.ENOSYS),
    ]
    for denied in _DENIED.values():
        steps += [(_IF_EQUAL, 0, 1, denied[column]), (_RETURN, 0, 0, _FAIL | denied[2])]
    for numbers, test, operand in (
        (_CLONE, _IF_ANY_BIT, _NEW_USER_NAMESPACE),
        (_UNSHARE, _IF_ANY_BIT, _NEW_USER_NAMESPACE),
        (_SOCKET, _IF_EQUAL, _VM_SOCKET),
    ):
        steps += [
            (_IF_EQUAL, 0, 4, numbers[column]),
            (_LOAD, 0, 0, _FIRST_ARGUMENT),
            (test, 0, 1, operand),
            (_RETURN, 0, 0, _FAIL | errno.EPERM),
            (_RETURN, 0, 0, _ALLOW),
        ]
    return b"".join(struct.pack("=HBBI", *step) for step in (*steps, (_RETURN, 0, 0, _ALLOW)))

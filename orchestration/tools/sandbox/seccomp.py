"""The system calls that sandboxed code may not make, as the BPF program that bubblewrap loads.

With no second process, the limits on one process are the limits on the whole run, also where Homeroom runs as root.
"""

import errno
import struct

# The architecture's audit number, `clone`, and the calls that start a process, reach a keyring or a new namespace, or
# hold memory outside the address space: (v)fork, unshare, memfd_create, shmget, msgget and the three for keys.
_ARCHITECTURES = {
    "x86_64": (0xC000003E, 56, (57, 58, 272, 319, 29, 68, 248, 249, 250)),
    "aarch64": (0xC00000B7, 220, (97, 279, 194, 186, 217, 218, 219)),
}
# From io_uring on, clone3 included. Told that they do not exist, libraries use the older calls.
_FIRST_RECENT_CALL = 425
_CLONE_THREAD = 0x10000
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_BITS, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_ALLOW, _FAIL_WITH = 0x7FFF0000, 0x50000
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT = 0, 4, 16


def program(machine: str) -> bytes | None:
    if machine not in _ARCHITECTURES:
        return None
    architecture, clone, denied = _ARCHITECTURES[machine]
    deny, allow = (_RETURN, 0, 0, _FAIL_WITH | errno.EPERM), (_RETURN, 0, 0, _ALLOW)
    # Each is an operation, how many to skip if it is true and if it is false, and its operand.
    instructions = [
        *[(_LOAD, 0, 0, _ARCHITECTURE), (_IF_EQUAL, 1, 0, architecture), deny],
        *[(_LOAD, 0, 0, _NUMBER), (_IF_AT_LEAST, 0, 1, _FIRST_RECENT_CALL), (_RETURN, 0, 0, _FAIL_WITH | errno.ENOSYS)],
        *(each for number in denied for each in ((_IF_EQUAL, 0, 1, number), deny)),
        *[(_IF_EQUAL, 0, 3, clone), (_LOAD, 0, 0, _FIRST_ARGUMENT), (_IF_BITS, 1, 0, _CLONE_THREAD), deny],
        allow,
    ]
    return b"".join(struct.pack("HBBI", *instruction) for instruction in instructions)

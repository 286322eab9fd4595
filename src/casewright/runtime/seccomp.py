"""Has Linux refuse a process each system call that changes a file, or starts a program.

The filter sits below Python, so it holds for extension modules, `ctypes` and threads alike. A
refused call is not made, and raises SIGSYS. The numbers are those of the kernel's `unistd.h`.
It cannot read a path. So it lets a change pass that names one agreed descriptor as its folder,
which Python's `scratch_folder` does for the paths that it has vetted.
"""

import ctypes
import errno
import os
import platform
import struct
import sys
from collections.abc import Callable, Iterator

WRITING = os.O_WRONLY | os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_TRUNC
"""The flags with which `open` can change a file."""
_MACHINES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7, "i386": 0x40000003}
"""The machines, with their `AUDIT_ARCH`. A system call below has a number for each, or None."""
_REFUSED = {
    "creat": (85, None, 8),
    "truncate": (76, 45, 92),
    "mkdir": (83, None, 39),
    "mkdirat": (258, 34, 296),
    "mknod": (133, None, 14),
    "mknodat": (259, 33, 297),
    "link": (86, None, 9),
    "linkat": (265, 37, 303),
    "symlink": (88, None, 83),
    "symlinkat": (266, 36, 304),
    "rename": (82, None, 38),
    "renameat": (264, 38, 302),
    "renameat2": (316, 276, 353),
    "rmdir": (84, None, 40),
    "unlink": (87, None, 10),
    "unlinkat": (263, 35, 301),
    "chmod": (90, None, 15),
    "fchmod": (91, 52, 94),
    "fchmodat": (268, 53, 306),
    "chown": (92, None, 182),
    "fchown": (93, 55, 95),
    "lchown": (94, None, 16),
    "fchownat": (260, 54, 298),
    "utime": (132, None, 30),
    "utimes": (235, None, 271),
    "futimesat": (261, None, 299),
    "utimensat": (280, 88, 320),
    "setxattr": (188, 5, 226),
    "lsetxattr": (189, 6, 227),
    "fsetxattr": (190, 7, 228),
    "removexattr": (197, 14, 235),
    "lremovexattr": (198, 15, 236),
    "fremovexattr": (199, 16, 237),
    "open_by_handle_at": (304, 265, 342),
    "mount": (165, 40, 21),
    "bind": (49, 200, 361),
    "fork": (57, None, 2),
    "vfork": (58, None, 190),
    "execve": (59, 221, 11),
    "execveat": (322, 281, 358),
    "kill": (62, 129, 37),
    "truncate64": (None, None, 193),
    "chown32": (None, None, 212),
    "fchown32": (None, None, 207),
    "lchown32": (None, None, 198),
    "utimensat_time64": (None, None, 412),
    "socketcall": (None, None, 102),
}
_RELATIVE = ("mkdirat", "renameat", "renameat2", "unlinkat", "fchmodat", "utimensat")
"""The refused calls whose first argument is a folder, and which may change the scratch folder."""
_OPEN, _OPENAT, _IOCTL = (2, None, 5), (257, 56, 295), (16, 29, 54)
_SOCKET, _CONNECT, _CLONE = (41, 198, 359), (42, 203, 362), (56, 220, 120)
_FIRST_NEW = 425
"""Calls from Linux 5.1 on are said not to exist, and libraries fall back on the older ones."""
_FS_IOC_SETFLAGS, _FS_IOC_FSSETXATTR = 0x40086602, 0x401C5820
_AF_UNIX, _CLONE_VFORK, _CLONE_THREAD = 1, 0x4000, 0x10000
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_ALLOW, _TRAP, _ERRNO = 0x7FFF0000, 0x00030000, 0x00050000
_NUMBER, _ARCH, _ARGUMENTS = 0, 4, 16
"""Offsets in `seccomp_data`."""
_PR_SET_NO_NEW_PRIVS, _PR_SET_SECCOMP, _SECCOMP_MODE_FILTER = 38, 22, 2


def install_filter(folder: Callable[[], int], *, may_fork: bool, may_listen: bool) -> bool:
    """Filter this thread and all that it starts, for good. False on a system without seccomp.

    `folder` opens the agreed descriptor. With `may_listen`, sockets are left to the audit hook.
    """
    if not _is_supported():
        return False
    instructions = list(_program(platform.machine(), folder(), may_fork, may_listen))
    code = ctypes.create_string_buffer(b"".join(instructions))
    program = struct.pack("HP", len(instructions), ctypes.addressof(code))
    prctl, word = ctypes.CDLL(None).prctl, ctypes.c_ulong
    prctl(_PR_SET_NO_NEW_PRIVS, word(1), word(0), word(0), word(0))
    return not prctl(_PR_SET_SECCOMP, word(_SECCOMP_MODE_FILTER), program, word(0), word(0))


def filter_program(pointer_size: int, *, may_fork: bool) -> bytes:
    """The filter for a program that has no audit hook to install. It may be empty."""
    if not _is_supported():
        return b""
    machine = platform.machine() if pointer_size == 8 else "i386"
    *rules, allow = _program(machine, None, may_fork, may_listen=False)
    connect = _CONNECT[list(_MACHINES).index(machine)]
    return b"".join([*rules, *_on_argument(connect, 0, [_instruction(_RETURN, _TRAP)]), allow])


def _is_supported() -> bool:
    return sys.platform == "linux" and platform.machine() in _MACHINES and sys.maxsize >= 1 << 32


def _program(machine: str, folder: int | None, may_fork: bool, may_listen: bool) -> Iterator[bytes]:
    column = list(_MACHINES).index(machine)
    yield _instruction(_LOAD, _ARCH)
    yield from _verdict(_IF_EQUAL, _MACHINES[machine], _TRAP, unless=True)
    yield _instruction(_LOAD, _NUMBER)
    yield from _verdict(_IF_AT_LEAST, _FIRST_NEW, _ERRNO | errno.ENOSYS)
    relative = [*(_REFUSED[name] for name in _RELATIVE), _OPENAT]
    allowed = [(call, _verdict(_IF_EQUAL, folder, _ALLOW)) for call in relative] if folder else []
    if may_listen:
        allowed += ((call, [_instruction(_RETURN, _ALLOW)]) for call in (_SOCKET, _REFUSED["bind"]))
    for numbers, test in allowed:
        yield from _on_argument(numbers[column], 0, test)
    yield _instruction(_LOAD, _NUMBER)
    for numbers in _REFUSED.values():
        if (number := numbers[column]) is not None:
            yield from _verdict(_IF_EQUAL, number, _TRAP)
    clone_flag = _CLONE_VFORK if may_fork else _CLONE_THREAD
    for numbers, argument, test in (
        (_OPEN, 1, _verdict(_IF_ANY_BIT, WRITING, _TRAP)),
        (_OPENAT, 2, _verdict(_IF_ANY_BIT, WRITING, _TRAP)),
        (_IOCTL, 1, _verdict(_IF_EQUAL, _FS_IOC_SETFLAGS, _TRAP)),
        (_IOCTL, 1, _verdict(_IF_EQUAL, _FS_IOC_FSSETXATTR, _TRAP)),
        (_SOCKET, 0, _verdict(_IF_EQUAL, _AF_UNIX, _TRAP, unless=True)),
        (_CLONE, 0, _verdict(_IF_ANY_BIT, clone_flag, _TRAP, unless=not may_fork)),
    ):
        yield from _on_argument(numbers[column], argument, test)
    yield _instruction(_RETURN, _ALLOW)


def _on_argument(number: int | None, argument: int, test: list[bytes]) -> Iterator[bytes]:
    """The instructions that apply a test to an argument of one system call."""
    if number is not None:
        yield _instruction(_LOAD, _NUMBER)
        yield _instruction(_IF_EQUAL, number, if_false=1 + len(test))
        yield _instruction(_LOAD, _ARGUMENTS + 8 * argument)
        yield from test


def _verdict(test: int, operand: int, action: int, *, unless: bool = False) -> list[bytes]:
    """The instructions that end with `action` if the loaded word passes the test."""
    jump = _instruction(test, operand, if_true=int(unless), if_false=int(not unless))
    return [jump, _instruction(_RETURN, action)]


def _instruction(code: int, operand: int, *, if_true: int = 0, if_false: int = 0) -> bytes:
    """One instruction of classic BPF. A jump says how many to skip."""
    return struct.pack("HBBI", code, if_true, if_false, operand)

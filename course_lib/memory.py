"""The machine's memory: keeping a long-lived kernel small, and refusing what cannot fit."""

import ctypes
import platform

import psutil

from course_lib.errors import InputError

_GLIBC = platform.libc_ver()[0] == "glibc"


def return_freed_memory() -> None:
    """Hand what has been freed back to the system. Linux's allocator keeps it unless asked."""
    if _GLIBC:
        ctypes.CDLL(None).malloc_trim(0)


def check_memory(what: str, needed: float) -> None:
    """Refuse at once a number of bytes that the machine could not hold even with nothing else."""
    if needed > (total := psutil.virtual_memory().total):
        raise InputError(
            f"{what} needs {needed / 1e9:,.0f} GB, and this machine has {total / 1e9:,.0f} GB. "
            "Use smaller sizes."
        )

#!/usr/bin/env python3
"""Runs a command as a default container would: io_uring is refused, and 64 KiB may be locked."""

import ctypes
import errno
import os
import resource
import struct
import sys

# io_uring_setup, io_uring_enter and io_uring_register have these numbers on x86-64 and on Arm.
FIRST_CALL, LAST_CALL = 425, 427
LOAD, JUMP_IF_AT_LEAST, JUMP_IF_ABOVE, RETURN = 0x20, 0x35, 0x25, 0x06
FAIL_WITH, ALLOW = 0x0005_0000, 0x7FFF_0000
PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS, MODE_FILTER = 22, 38, 2

STEPS = [
    (LOAD, 0, 0, 0),
    (JUMP_IF_AT_LEAST, 0, 2, FIRST_CALL),
    (JUMP_IF_ABOVE, 1, 0, LAST_CALL),
    (RETURN, 0, 0, FAIL_WITH | errno.EPERM),
    (RETURN, 0, 0, ALLOW),
]

code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in STEPS))
program = struct.pack("HP", len(STEPS), ctypes.addressof(code))
libc = ctypes.CDLL(None, use_errno=True)
if libc.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) or libc.prctl(PR_SET_SECCOMP, MODE_FILTER, program):
    sys.exit(f"cannot install the filter: {os.strerror(ctypes.get_errno())}")
resource.setrlimit(resource.RLIMIT_MEMLOCK, (64 << 10, 64 << 10))
os.execvp(sys.argv[1], sys.argv[1:])

"""Runs the command in its arguments, with IPv6 sockets failing as on a kernel booted with ipv6.disable=1."""

import ctypes
import errno
import os
import socket
import sys

# From seccomp.h.
_ALLOW = ctypes.c_uint32(0x7FFF0000)
_FAIL = ctypes.c_uint32(0x00050000 | errno.EAFNOSUPPORT)
_EQUALS = 4


class _Comparison(ctypes.Structure):
    _fields_ = (
        ("argument", ctypes.c_uint),
        ("operator", ctypes.c_int),
        ("value", ctypes.c_uint64),
        ("mask", ctypes.c_uint64),
    )


def refuse_ipv6_sockets() -> None:
    seccomp = ctypes.CDLL("libseccomp.so.2")
    seccomp.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(seccomp.seccomp_init(_ALLOW))
    call = seccomp.seccomp_syscall_resolve_name(b"socket")
    is_ipv6 = ctypes.byref(_Comparison(0, _EQUALS, socket.AF_INET6))
    if seccomp.seccomp_rule_add_array(rules, _FAIL, call, 1, is_ipv6) or seccomp.seccomp_load(rules):
        sys.exit("this kernel takes no seccomp filter")


if __name__ == "__main__":
    refuse_ipv6_sockets()
    os.execvp(sys.argv[1], sys.argv[1:])

"""How the grader makes a guest on Windows dump its stack. Other systems send it a signal.

Windows has no signals between processes, so the guest waits on a named event. A Python thread
would not do for that: it can't run during one long call such as sum(range(10**11)). So Windows
itself is asked to call C's raise(SIGABRT) when the event is set, and `faulthandler` does the rest.
"""

import os
import sys

if sys.platform == "win32":
    import ctypes

    _SIGABRT = 22
    _FOREVER = ctypes.c_ulong(0xFFFFFFFF)
    _ONLY_ONCE = 0x8
    _RIGHT_TO_SET = 0x2

    _kernel32 = ctypes.WinDLL("kernel32")
    _kernel32.CreateEventW.restype = _kernel32.OpenEventW.restype = ctypes.c_void_p

    def abort_when_interrupted() -> None:
        """For the guest: get ready for `interrupt`. Should it fail, a timeout names no line."""
        event = _kernel32.CreateEventW(None, False, False, _event_name(os.getpid()))
        if event:
            _kernel32.RegisterWaitForSingleObject(
                ctypes.byref(ctypes.c_void_p()),
                ctypes.c_void_p(event),
                ctypes.CDLL("ucrtbase")["raise"],
                ctypes.c_void_p(_SIGABRT),
                _FOREVER,
                _ONLY_ONCE,
            )

    def interrupt(pid: int) -> bool:
        """For the grader: make that guest dump its stack and die. False if it isn't ready to."""
        event = ctypes.c_void_p(_kernel32.OpenEventW(_RIGHT_TO_SET, False, _event_name(pid)))
        if not event:
            return False
        was_set = _kernel32.SetEvent(event)
        _kernel32.CloseHandle(event)
        return bool(was_set)


def _event_name(pid: int) -> str:
    return f"grader-interrupt-{pid}"

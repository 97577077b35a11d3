"""Confines root's guests to their files where there is no Landlock, with chroot(2) and bind mounts.

The new root is a tmpfs that holds only the paths that Landlock would allow. The guest then runs as
an unprivileged user, so it can neither leave the jail nor change what it was given to read.
"""

import errno
import os
from contextlib import suppress

from . import kernel

_READ_ONLY, _REMOUNT, _BIND, _RECURSIVE, _PRIVATE = 1, 1 << 5, 1 << 12, 1 << 14, 1 << 18


def available() -> bool:
    """Whether this process may mount. A thread tries, since only it then leaves the namespace."""
    from threading import Thread

    succeeded = []

    def attempt() -> None:
        with suppress(OSError):
            _keep_mounts_private()
            succeeded.append(True)

    if os.geteuid() == 0:
        thread = Thread(target=attempt)
        thread.start()
        thread.join()
    return bool(succeeded)


def enter(root: str, readable: list[str], writable: list[str], listable: list[str]) -> None:
    """Make the empty folder `root` this process's root, with these paths at their usual places."""
    _keep_mounts_private()
    kernel.mount("tmpfs", root, 0, "tmpfs", "mode=755")
    usual_mask = os.umask(0o022)
    # Create all mount points before mounting, so that nothing is written outside the tmpfs.
    for path in filter(os.path.exists, ["/lib", "/lib64", "/dev/shm", *listable]):
        _create_mount_point(root, path)
    sources = {
        _create_mount_point(root, path) for path in readable + writable if os.path.exists(path)
    }
    os.umask(usual_mask)
    for source in sorted(sources):
        try:
            kernel.mount(source, root + source, _BIND | _RECURSIVE)
        except OSError:  # An old gVisor has no recursive mounts.
            kernel.mount(source, root + source, _BIND)
        if source not in writable:
            with suppress(OSError):  # Where this is refused, file modes still stop any writing.
                kernel.mount("", root + source, _REMOUNT | _BIND | _READ_ONLY)
    folder = os.getcwd()
    os.chroot(root)
    os.chdir(folder)


def remove(root: str) -> None:
    """Unmount and delete the jail. Old gVisor has no mount namespaces, so mounts persist there."""
    with suppress(OSError):
        kernel.unmount(root)
    with suppress(OSError):
        os.rmdir(root)


def _keep_mounts_private() -> None:
    kernel.unshare_mounts()
    try:
        kernel.mount("", "/", _RECURSIVE | _PRIVATE)
    except OSError as error:
        if error.errno != errno.EINVAL:  # An old gVisor has no propagation to turn off.
            raise


def _create_mount_point(root: str, path: str) -> str:
    """Copy a path's folders and symbolic links into the jail, all empty. Returns its real path."""
    real = "/"
    for name in filter(None, path.split("/")):
        step = os.path.normpath(os.path.join(real, name))
        is_new = not os.path.lexists(root + step)
        if os.path.islink(step):
            if is_new:
                os.symlink(os.readlink(step), root + step)
            step = _create_mount_point(root, os.path.join(real, os.readlink(step)))
        elif is_new and os.path.isdir(step):
            os.mkdir(root + step)
        elif is_new:
            os.close(os.open(root + step, os.O_CREAT | os.O_WRONLY, 0o644))
        real = step
    return real

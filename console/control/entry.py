"""A campaign's socket, in the locked folder by which others find it."""

import fcntl
import os
import shutil
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import mkdtemp

from console.control.finding import PREFIX, ROOT, SOCKET, describe
from console.control.grants import Grants
from engine.core.errors import BlockedError
from engine.core.wording import command


@contextmanager
def listening(run: Path, name: str, grants: Grants) -> Iterator[socket.socket]:
    with ExitStack() as held:
        try:
            entry = Path(mkdtemp(prefix=PREFIX, dir=ROOT))
            held.callback(shutil.rmtree, entry, ignore_errors=True)
            handle = os.open(entry, os.O_RDONLY | os.O_DIRECTORY)
            held.callback(os.close, handle)
            fcntl.flock(handle, fcntl.LOCK_EX)  # which also keeps systemd from tidying it away
            grants.admit_to(handle)
            listener = held.enter_context(socket.socket(socket.AF_UNIX))
            listener.bind(str(entry / SOCKET))
            (entry / SOCKET).chmod(0o666 if grants.users or grants.groups else 0o600)
            listener.listen()
            describe(entry, run, name)
        except OSError as error:
            raise BlockedError(
                f"cannot make the campaign's socket in {ROOT}: {error.strerror}. It must be "
                f"writable, and for a grant support ACLs. Then run `{command('resume', run)}`"
            ) from error
        yield listener

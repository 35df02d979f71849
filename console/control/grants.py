"""Who, besides its owner, may reach a campaign, and what they may do there."""

import grp
import os
import pwd
import struct
from collections.abc import Collection, Iterable
from enum import IntEnum
from typing import NamedTuple, Self

from engine.core.errors import BadInputError

# The kernel's form of a POSIX access list: a version, then entries in the order of their tags.
_VERSION, _ENTRY = struct.pack("<I", 2), struct.Struct("<HHI")
_OWNER, _USER, _OWN_GROUP, _GROUP, _MASK, _OTHERS = 1, 2, 4, 8, 16, 32
_ALL, _ENTER, _NOBODY = 0o7, 0o5, 2**32 - 1


class Right(IntEnum):
    NONE = 0
    WATCH = 1  # and stop with Space
    OPERATE = 2


class Grants(NamedTuple):
    users: dict[int, Right] = {}
    groups: dict[int, Right] = {}

    @classmethod
    def named(cls, operators: Iterable[str], watchers: Iterable[str]) -> Self:
        """Each name is a user's, or `@` and a group's."""
        grants = cls({}, {})
        for option, names, right in (
            ("--grant-watch", watchers, Right.WATCH),
            ("--grant", operators, Right.OPERATE),
        ):
            for name in names:
                try:
                    if name.startswith("@"):
                        grants.groups[grp.getgrnam(name[1:]).gr_gid] = right
                    else:
                        grants.users[pwd.getpwnam(name).pw_uid] = right
                except (KeyError, ValueError):
                    kind = "group" if name.startswith("@") else "user"
                    raise BadInputError(
                        f"{option} {name}: this machine has no such {kind}; "
                        "give a login name, or @ and a group's name"
                    ) from None
        return grants

    def right_of(self, uid: int, gids: Collection[int]) -> Right:
        if uid == os.geteuid():
            return Right.OPERATE
        by_group = (right for gid, right in self.groups.items() if gid in gids)
        return max([self.users.get(uid, Right.NONE), *by_group])

    def admit_to(self, folder: int) -> None:
        """Let them, and nobody else, into the folder with that descriptor."""
        if self.users or self.groups:
            entries = [
                (_OWNER, _ALL, _NOBODY),
                *((_USER, _ENTER, uid) for uid in sorted(self.users)),
                (_OWN_GROUP, 0, _NOBODY),
                *((_GROUP, _ENTER, gid) for gid in sorted(self.groups)),
                (_MASK, _ENTER, _NOBODY),
                (_OTHERS, 0, _NOBODY),
            ]
            packed = b"".join(_ENTRY.pack(*entry) for entry in entries)
            os.setxattr(folder, "system.posix_acl_access", _VERSION + packed)

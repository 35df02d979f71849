"""Which parameter chooses a node."""

from engine.core.contract import Profile


def slot_of(profile: Profile, node: str) -> str | None:
    """A filter has its parameter's name as its id."""
    slots = ((name, param.slot) for name, param in profile.params.items() if param.slot)
    return next((name for name, slot in slots if node == (name if "/" in slot else slot)), None)

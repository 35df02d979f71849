"""The `mcp` command and its options. It imports its work when called."""


def mcp() -> None:
    raise NotImplementedError

"""The `apply` command and its options. It imports its work when called."""


def apply() -> None:
    raise NotImplementedError

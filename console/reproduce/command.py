"""The `reproduce` command and its options. It imports its work when called."""


def reproduce() -> None:
    raise NotImplementedError

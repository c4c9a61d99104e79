"""Errors whose message is written for the user: what, why, and the way out."""


class InputError(ValueError):
    """A file, option or name that cannot be used. Nothing was changed."""


class LakeError(Exception):
    """The lake, its storage or its cluster could not do what was asked."""


class DamageError(LakeError):
    """A stored file is missing or is not what was written."""

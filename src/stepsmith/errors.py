"""The error that a user can act on."""


class UserError(Exception):
    """A mistake in a user's input. Commands and stages print its message without a traceback."""

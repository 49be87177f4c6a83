"""The error that a user can act on."""


class UserError(Exception):
    """A mistake in a user's input. Commands and stages print its message without a traceback."""


class Outage(UserError):
    """A service did not answer. The same work may succeed later, so flows retry it."""

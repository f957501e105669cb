"""The one exception that is meant for users."""


class CoattError(Exception):
    """A problem that the user can fix. The message is one line, and says how."""

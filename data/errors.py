"""The one exception that is meant for users."""

import os


class CoattError(Exception):
    """A problem that the user can fix. The message is one line, and says how."""

    @classmethod
    def from_system(cls, error: OSError) -> "CoattError":
        return cls(f"{error.filename}: {os.strerror(error.errno)}." if error.filename and error.errno else str(error))

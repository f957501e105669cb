"""The one exception that is meant for users."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

# Torch has types for only some of these, and importing it would take seconds.
_BUSY_GPU = re.compile(
    r"(CUDA|HIP).*(out of memory|busy or unavailable)|CU(BLAS|DNN)_STATUS_\w*(ALLOC|NOT_INITIALIZED)"
)


class CoattError(Exception):
    """A problem that the user can fix. The message is one line, and says how."""

    @classmethod
    def from_system(cls, error: OSError) -> "CoattError":
        return cls(f"{error.filename}: {os.strerror(error.errno)}." if error.filename and error.errno else str(error))

    @classmethod
    def of_busy_gpu(cls) -> "CoattError":
        return cls(
            "The GPU is busy or has too little free memory. Free it, or set CUDA_VISIBLE_DEVICES=''. "
            "Finished work is kept."
        )


@contextmanager
def users_errors() -> Iterator[None]:
    """A file that is missing or closed to the user, and a GPU that another program fills, are no bugs of ours."""
    try:
        yield
    except OSError as error:
        raise CoattError.from_system(error) from error
    except RuntimeError as error:
        if _BUSY_GPU.search(str(error)):
            raise CoattError.of_busy_gpu() from error
        raise

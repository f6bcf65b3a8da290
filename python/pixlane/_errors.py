"""The exceptions that pixlane raises. Each is also the built-in exception that a caller would expect."""

import builtins
import errno


class Error(Exception):
    """The base of every pixlane exception."""


class ArgumentError(Error, ValueError):
    """A value, shape or combination of arguments that the call cannot take."""


class ParseError(ArgumentError):
    """Wrong pipeline text. `line` and `column` count from 1."""

    def __init__(self, message: str, line: int = 0, column: int = 0) -> None:
        super().__init__(message)
        self.line = line
        self.column = column


class TypeError(Error, builtins.TypeError):
    """A sample type, channel count or kind of value that the call does not take."""


class IoError(Error, OSError):
    """A file that cannot be read or written."""


class _NotFoundError(IoError, FileNotFoundError):
    pass


class _NotAllowedError(IoError, PermissionError):
    pass


class DeviceError(Error, RuntimeError):
    """A GPU that is missing, unusable or has failed."""


class MemoryError(builtins.MemoryError, Error):
    """Host, pinned or device memory has run out or reached its cap."""


class InternalError(Error, RuntimeError):
    """A fault in pixlane itself."""


def io_error(message: str, code: int) -> IoError:
    """The exception for a failure with the system's error number `code`, or 0."""
    error = {errno.ENOENT: _NotFoundError, errno.EACCES: _NotAllowedError}.get(code, IoError)(message)
    error.errno = code or None
    return error

"""Video files, a frame at a time. docs/video.md says what ffmpeg does with them."""

import os
from collections.abc import Iterator
from fractions import Fraction
from types import TracebackType
from typing import Any

from . import _core, _errors
from ._files import _MAX_PIXELS, Matrix, Path
from ._pipeline import Pipeline


class VideoReader:
    """The frames of a video, or of any other file that has several. Each loop over it starts from the first.

    matrix: how YUV becomes RGB where the file does not say.
    """

    shape: tuple[int, ...]
    """Of an upright frame, as a loop gives it."""
    frame_rate: Fraction | None
    frame_count: int | None
    """As a video's header claims or its length suggests, which is good for a progress bar."""

    def __init__(self, path: Path, *, max_pixels: int = _MAX_PIXELS, matrix: Matrix = "bt601") -> None:
        self._path = os.fspath(path)
        self._options = _core.ReadOptions(0, "", max_pixels, matrix)
        self._first = _core.FrameSource(self._path, self._options)
        self._is_unread = True
        self.shape = tuple(self._first.shape)
        self.frame_rate = Fraction(self._first.frame_rate.replace(":", "/")) if self._first.frame_rate else None
        self.frame_count = self._first.frame_count or None

    def _new_pass(self) -> _core.FrameSource:
        is_unread, self._is_unread = self._is_unread, False
        return self._first if is_unread else _core.FrameSource(self._path, self._options)

    @staticmethod
    def _frames(source: _core.FrameSource) -> Iterator[Any]:
        try:
            while (frame := source.next()) is not None:
                yield frame
        finally:
            source.close()

    def __iter__(self) -> Iterator[Any]:
        """Gives each frame as an RGB or gray array."""
        return self._frames(self._new_pass())

    def map(self, pipeline: Pipeline, **options: Any) -> Iterator[Any]:
        """As `pipeline.map(self, **options)`, but YUV stays so until the pipeline decodes it, as in the command.

        The frames start from a fresh state.
        """
        source = self._new_pass()
        fitted = Pipeline(
            source.fit(pipeline), device=pipeline.device, threads=pipeline.threads, prefer=pipeline.prefer
        )
        return fitted.map(self._frames(source), **{"borrow": not options, **options})

    def close(self) -> None:
        """Stops the decoder that was started to read the header."""
        self._is_unread = False
        self._first.close()

    def __enter__(self) -> "VideoReader":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


class VideoWriter:
    """Writes frames to a video, or to any other file that holds several. Use it in a `with` statement, or call `close`.

    The file appears when it is closed, and not at all if the statement ends with an exception.

    like: the video that the frames are made from, one for each of its own. It gives the frame rate, the colour matrix
        and the sound.
    frame_rate: frames a second, such as 30 or Fraction(30000, 1001); by default that of `like`, or 25.
    quality: 1 to 100.
    """

    def __init__(
        self,
        path: Path,
        *,
        like: VideoReader | None = None,
        frame_rate: float | Fraction | None = None,
        quality: int = 90,
    ) -> None:
        if frame_rate is None:
            frame_rate = (like and like.frame_rate) or 25
        if not 0 < frame_rate < 1e6:
            raise _errors.ArgumentError(f"frame_rate must be above 0 and below a million, not {frame_rate}")
        rate = Fraction(frame_rate).limit_denominator(100_000)
        text = f"{rate.numerator}:{rate.denominator}"
        self._sink = _core.FrameSink(os.fspath(path), text, quality, None if like is None else like._first)

    def write(self, frames: Any) -> None:
        """Adds a gray or RGB image, or a batch of them. All have one size and type."""
        self._sink.write(frames)

    def close(self) -> None:
        self._sink.close(True)

    def __enter__(self) -> "VideoWriter":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._sink.close(kind is None)

"""Pipelines and accumulators. Their calls are in the extension module, where they cost least."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any, Literal

from . import _arrays, _core, _errors, _formulas, _trace

Prefer = Literal["latency", "low_cpu"]


class Pipeline(_core.Pipeline):
    """A graph of operators, ready to run. It is immutable, safe to call from many threads, and can be pickled.

    source: pipeline text, a node, several nodes for several outputs, or a function of nodes, which is traced once.
    device: "auto", "cpu", "cuda" or "cuda:N". "auto" starts on the CPU and settles on the faster device.
    threads: at most this many; 0 follows `set_threads`.
    prefer: what "auto" minimises: the time until the result, or the host's CPU time.
    """

    def __init__(
        self,
        source: str | _core.Node | Sequence[_core.Node] | Callable[..., Any],
        *,
        device: str = "auto",
        threads: int = 0,
        prefer: Prefer = "latency",
    ) -> None:
        if callable(source) and not isinstance(source, Pipeline):
            self.__doc__ = source.__doc__
            source = _formulas.traced(source)
        if isinstance(source, _core.Node):
            source = [source]
        if not isinstance(source, Sequence) or not all(isinstance(each, (str, _core.Node)) for each in source):
            raise _errors.TypeError(f"a pipeline is made from a function, text or nodes, not {type(source).__name__}")
        super().__init__(source, str(device), threads, prefer)

    def map(
        self,
        frames: Iterable[Any],
        *,
        boxes: Any = None,
        depth: int = 3,
        borrow: bool = False,
        params: Mapping[str, Any] | Iterable[Mapping[str, Any]] | None = None,
        state: _core.State | None = None,
    ) -> Iterator[Any]:
        """Gives the result for each of `frames`, in order, with up to `depth` of them in flight.

        frames: each is what one call takes; a tuple holds several inputs.
        boxes: one table for all frames, or an iterable with the boxes for each.
        params: one dict for all frames, where a `per=frame` value has an entry for each; or an iterable of dicts.
        state: what `previous` goes on from. By default the frames start afresh.
        borrow: promises that no frame changes until its result has been given. Otherwise a frame is copied before the
            next is asked for, since cameras reuse their buffers.

        An error is raised where its frame's result would have been given.
        """
        if depth < 1:
            raise _errors.ArgumentError(f"depth must be at least 1, not {depth}")
        shared = boxes is None or _arrays.rank_of(boxes, self._box_columns) == 2
        tables = itertools.repeat(boxes) if shared else iter(boxes)
        values = self._of_each_frame(params or {}) if params is None or isinstance(params, Mapping) else iter(params)
        submit = partial(
            self._submit, state=self.new_state() if state is None and self.has_state else state, borrow=borrow
        )
        return self._results(submit, iter(frames), tables, values, depth)

    def trace(self, *inputs: Any, boxes: Any = None, params: Mapping[str, Any] | None = None) -> _trace.Trace:
        """Runs on the inputs and keeps each stage's result, with a labelled picture of them all.

        Of a batch it shows the last frame, so `previous` has seen the others.
        """
        sheet, stages = _core.trace(self, inputs, boxes, params)
        return _trace.Trace(sheet, [_trace.TracedStage(*stage) for stage in stages])

    def _of_each_frame(self, params: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
        listed = {
            name: value for name, value in params.items() if self._is_per_frame(name) and hasattr(value, "__len__")
        }
        for index in itertools.count():
            if short := [name for name, value in listed.items() if len(value) <= index]:
                raise _errors.ArgumentError(f"param {short[0]} has values for {index} frame(s), and there are more")
            yield {**params, **{name: value[index : index + 1] for name, value in listed.items()}}

    @staticmethod
    def _results(
        submit: Callable[..., _core.Pending],
        frames: Iterator[Any],
        boxes: Iterator[Any],
        params: Iterator[Any],
        depth: int,
    ) -> Iterator[Any]:
        pending: deque[_core.Pending] = deque()
        ended = object()
        error = None
        while error is None:
            try:
                if (frame := next(frames, ended)) is ended:
                    break
                if (table := next(boxes, ended)) is ended:
                    raise _errors.ArgumentError("there are more frames than tables of boxes")
                if (values := next(params, ended)) is ended:
                    raise _errors.ArgumentError("there are more frames than dicts of params")
                inputs = frame if isinstance(frame, tuple) else (frame,)
                pending.append(submit(*inputs, boxes=table, params=values))
            except Exception as caught:
                error = caught
            while pending and (len(pending) >= depth or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
        if error is not None:
            raise error

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self.text, self.device, self.threads, self.prefer)

    def __eq__(self, other: object) -> bool:
        """Whether both compute the same graph; the options don't count."""
        return self._same_graph(other) if isinstance(other, Pipeline) else NotImplemented

    def __hash__(self) -> int:
        # Graphs that differ only in the sign of a zero may be equal.
        return hash(self.text.replace("-", ""))

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        options = {"device": (self.device, "auto"), "threads": (self.threads, 0), "prefer": (self.prefer, "latency")}
        named = "".join(f", {name}={value!r}" for name, (value, default) in options.items() if value != default)
        return f"pixlane.Pipeline({self.text!r}{named})"


@lru_cache(maxsize=256)
def _unpickle(text: str, device: str, threads: int, prefer: Prefer) -> Pipeline:
    """A worker that is sent one pipeline with each task keeps its plans, and what `auto` has learnt."""
    return Pipeline(text, device=device, threads=threads, prefer=prefer)


def forget_unpickled() -> None:
    """For when a name in their text has a new meaning."""
    _unpickle.cache_clear()


class Accumulator(_core.Accumulator):
    """The `sum_frames` and `mean_frames` of frames that arrive one at a time.

    window: only the last this many frames count; 0 counts all, and holds only their total.
    type: the sum's. By default `f32` for `f32` frames, else the narrowest that holds a window, or `u32` without one.
    device: where the total is kept. "auto" keeps it where the first frame is.
    """

    def __init__(self, *, window: int = 0, type: Any = None, device: str = "auto", threads: int = 0) -> None:
        super().__init__(window, None if type is None else _arrays.type_name(type), str(device), threads)

    def sum(self, *, out: Any = None) -> Any:
        """The sum, of the last frame's library and on its device."""
        return self._result(False, None, out)

    def mean(self, type: Any = None, *, out: Any = None) -> Any:
        """The mean, of the frames' type or `f32`."""
        return self._result(True, None if type is None else _arrays.type_name(type), out)

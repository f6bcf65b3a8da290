"""Gives cv2 as many threads as pixlane has. Many of its calls use one, so they are also tried on strips in parallel."""

import itertools
import threading
import time
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import cv2
import numpy as np

Action = Callable[[], Any]

# More strips than threads even out the load and stay in cache between calls, but each costs a turn with the GIL.
STRIPS_PER_THREAD = (1, 4)
TRIAL_CALLS = 3


class _Workers:
    """Threads that wait on bare locks, which wake several times sooner than those of `concurrent.futures`."""

    def __init__(self, helpers: int) -> None:
        self._work: Action = lambda: None
        self._errors: list[Exception] = []
        self._locks = [(threading.Lock(), threading.Lock()) for _ in range(helpers)]
        for start, done in self._locks:
            start.acquire()
            done.acquire()
            threading.Thread(target=self._serve, args=(start, done), daemon=True).start()

    def _serve(self, start: threading.Lock, done: threading.Lock) -> None:
        while start.acquire():
            self._try_work()
            done.release()

    def _try_work(self) -> None:
        try:
            self._work()
        except Exception as error:
            self._errors.append(error)

    def run(self, actions: Sequence[Action]) -> list[Any]:
        results: list[Any] = [None] * len(actions)
        remaining = enumerate(actions)

        def work() -> None:
            for index, action in remaining:
                results[index] = action()

        self._work = work
        for start, _ in self._locks:
            start.release()
        self._try_work()
        for _, done in self._locks:
            done.acquire()
        if self._errors:
            raise self._errors.pop()
        return results


_threads = 1


def set_threads(count: int) -> None:
    global _threads
    _threads = count
    cv2.setNumThreads(count)


@cache
def _workers(threads: int) -> _Workers:
    return _Workers(threads - 1)


def parallel(actions: Sequence[Action], then: Callable[[list[Any]], Any] = list) -> Action:
    """Runs the actions on all threads, and gives what `then` makes of their results."""
    return lambda: then(_workers(_threads).run(actions))


def cuts(length: int, count: int, step: int = 1) -> list[slice]:
    """Up to `count` even parts, each starting at a multiple of `step`."""
    ends = [length // step * i // count * step for i in range(count)] + [length]
    return [slice(first, end) for first, end in itertools.pairwise(ends) if first < end]


def by_rows(call: Callable[..., Any], count: int, inputs: Sequence[Any], out: Any, halo: int = 0) -> Action:
    """`call(*inputs, out)` on strips. A row of `out` needs `halo` rows on either side, and stands for whole input rows.

    cv2 takes an array's edge for the image's, so a strip with a halo is computed aside and its own rows are copied.
    """
    scale = len(inputs[0]) // len(out)

    def strip(rows: slice) -> Action:
        top, bottom = max(rows.start - halo, 0), min(rows.stop + halo, len(out))
        parts = [each[scale * top : scale * bottom] for each in inputs]
        if halo == 0:
            return partial(call, *parts, out[rows])
        aside = np.empty_like(out[top:bottom])
        own, target = aside[rows.start - top : rows.stop - top], out[rows]
        return lambda: (call(*parts, aside), np.copyto(target, own))

    return parallel([strip(rows) for rows in cuts(len(out), count)], lambda _: out)


class Way(NamedTuple):
    action: Action
    strips: int
    """0 for the plain call."""
    cv2_threads: int


def _best_seconds(way: Way) -> float:
    cv2.setNumThreads(way.cv2_threads)
    times = []
    for _ in range(TRIAL_CALLS):
        start = time.perf_counter()
        way.action()
        times.append(time.perf_counter() - start)
    return min(times)


def fastest(whole: Action, in_strips: Callable[[int], Action] | None) -> Way:
    """The plain call, or `in_strips(count)` with or without cv2's own threads. Leaves cv2 set up for the winner."""
    ways = [Way(whole, 0, _threads)]
    if in_strips:
        split = {each * _threads: in_strips(each * _threads) for each in STRIPS_PER_THREAD}
        ways += [Way(action, count, own) for own in (_threads, 1) for count, action in split.items()]
    best = min(ways, key=_best_seconds)
    cv2.setNumThreads(best.cv2_threads)
    return best

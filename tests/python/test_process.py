"""A process that forks, exits or runs out of memory in the midst of its work."""

import os
import time

import pytest

import pixlane as pl
from helpers import EMULATED, EMULATOR, linux_only, python

START = """
import os, sys, numpy as np, pixlane as pl
frame = np.full((1200, 1600), 7, "uint8")
heavy = pl.Pipeline("convert(f32) | gaussian(size=41)", threads=1)
"""


@linux_only("fork")
@pytest.mark.skipif(pl.threads() < 2, reason="one core")
def test_a_child_forked_under_other_threads_calls_has_all_its_threads():
    code = """
import threading
blur, stop = pl.Pipeline("gaussian(size=9)", device="cpu"), threading.Event()
def keep_calling():
    while not stop.is_set():
        blur(frame[:40, :40])
        list(blur.map([frame[:9]]))
threading.Thread(target=keep_calling).start()
statuses = []
for _ in range(60):
    if (child := os.fork()) == 0:
        __import__("signal").alarm(20)
        right = (blur(frame) == 7).all() and (next(blur.map([frame])) == 7).all()
        os._exit(0 if right and len(os.listdir("/proc/self/task")) > pl.threads() else 1)
    statuses.append(os.waitpid(child, 0)[1])
    if statuses[-1]:
        break
stop.set()
print(set(statuses))
"""
    assert python(START + code, timeout=120) == "{0}\n"


@linux_only("timer signals")
@pytest.mark.parametrize("threads", [1, 2])
def test_a_signal_ends_a_long_call_and_leaves_the_state(threads):
    code = f"""
import signal
slow = pl.Pipeline("previous(in) | " + " | ".join(["gaussian(size=1001)"] * 3), threads={threads})
frames, out, state = np.stack([frame] * 40), np.zeros((40, 1200, 1600), "uint8"), slow.new_state()
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.05)
try:
    slow(list(frames), out=list(out), state=state)
except KeyboardInterrupt:
    print(out[-1].any(), state.frames, (slow(frame[:9, :9], state=state) == 7).all())
"""
    assert python(START + code) == "False 0 True\n"


@linux_only("timer signals")
def test_a_signal_lets_a_call_in_place_finish():
    code = """
import signal
frames = np.stack([frame] * 3)[..., None]
signal.signal(signal.SIGALRM, signal.default_int_handler)
try:
    slow = pl.Pipeline("gaussian(size=2001) | add(1)", threads=1)
    slow(frame[:9, :9])
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    slow(frames, out=frames)
    signal.pause()
except KeyboardInterrupt:
    print((frames == 8).all())
"""
    assert python(START + code) == "True\n"


def test_dropping_a_pipeline_and_its_arrays_under_frames_in_flight():
    code = """
for _ in range(20):
    results = pl.Pipeline("gaussian(sigma=3)").map((frame.copy() for _ in range(9)), borrow=True)
    first = next(results)
    del results
    pl.release_memory()
    assert (first == 7).all()
print("done")
"""
    assert python(START + code, timeout=60) == "done\n"


@pytest.mark.skipif(not EMULATOR.exists(), reason="no CUDA back end")
@pytest.mark.parametrize("ending", ["", "del heavy; pl.release_memory()"])
def test_exit_while_the_gpu_is_starting(ending):
    code = f"""
while "starting" not in (reason := heavy.explain(frame).reason) or "pays" in reason:
    heavy(frame)
{ending}
print(__import__("time").time())
"""
    last_line = float(python(START + code, timeout=120, env=os.environ | EMULATED | {"PIXLANE_CACHE_DIR": "none"}))
    assert time.time() - last_line < 30


@pytest.mark.parametrize(
    "call",
    [
        "heavy(frame)",
        "heavy([frame[:300]] * 2)",
        "list(heavy.map([frame[:300]] * 4))",
        "pl.read(path)",
        "pl.write(path, frame)",
        "total.add(frame)",
        "heavy(Slow())",
        "pl.filter(frame, Slow())",
        "pl.read(Slow())",
    ],
)
def test_exit_while_daemon_threads_are_in_a_call(call):
    code = f"""
import pathlib, threading, time
path, total = pathlib.Path("a.png"), pl.Accumulator(window=2)
pl.write(path, frame)
class Slow:  # Python code that pixlane calls, and that gives up the GIL.
    def __array__(self, dtype=None, copy=None):
        return time.sleep(0.02) or np.ones((3, 3), "float32")
    def __fspath__(self):
        return time.sleep(0.02) or "a.png"
class Lingers:  # Keeps the interpreter in its exit until the threads have asked for the GIL.
    def __del__(self, sleep=time.sleep):
        sleep(0.3)
sys.modules["lingers"] = Lingers()
def keep_calling(called):
    while True:
        {call}
        called.set()
for _ in range(2):
    threading.Thread(target=keep_calling, args=[called := threading.Event()], daemon=True).start()
    assert called.wait(30)
print("done")
"""
    assert python(START + code, timeout=60) == "done\n"


@linux_only("limits on a process")
@pytest.mark.parametrize(
    "call",
    [
        "pl.resize(frame, 40000, 40000)",
        "pl.Pipeline('resize(40000, 40000) | canny(1, 2) | stats')(frame)",
        "pl.Pipeline('convert(f32) | box(61) | resize(9, 9)')(np.broadcast_to(np.ones(8 << 20, 'u1'), (99, 8 << 20)))",
        "list(pl.Pipeline('resize(9000, 9000) | flip(y)').map([frame] * 99))",
        "pl.Accumulator().add(np.broadcast_to(np.zeros(20000, 'uint8'), (20000, 20000)))",
    ],
)
def test_running_out_of_address_space_is_an_error_and_the_next_call_works(call):
    code = f"""
import resource
heavy(frame)
size = int(open("/proc/self/statm").read().split()[0]) * 4096 + (400 << 20)
resource.setrlimit(resource.RLIMIT_AS, (size, size))
try:
    {call}
except MemoryError:
    print(heavy(frame)[0, 0])
"""
    assert python(START + code, timeout=60, env=os.environ | {"PIXLANE_DEVICE": "cpu"}) == "7.0\n"


def test_with_no_driver_auto_warns_once_and_cuda_names_the_cause():
    code = """
if pl.system_info().cuda_driver:
    sys.exit(print("has a driver"))
os.dup2(1, 2)
for _ in range(2):
    heavy.prepare(frame)
    assert (heavy(frame) == 7).all()
try:
    pl.gaussian(frame, size=3, device="cuda")
except pl.DeviceError as error:
    print(error)
"""
    lines = python(START + code, timeout=60).splitlines()
    if lines == ["has a driver"]:
        pytest.skip("this host has a driver")
    assert len(lines) == 2
    assert all("no NVIDIA driver" in line for line in lines)

"""The public API only grows, and what users have stored still opens."""

import importlib.util
import pickle
from pathlib import Path

import pytest

import pixlane as pl

HERE = Path(__file__).parent
RELEASED = (HERE / "released.txt").read_text().splitlines()


@pytest.fixture(scope="module")
def record():
    spec = importlib.util.spec_from_file_location("record", HERE / "record.py")
    record = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(record)
    return record


@pytest.fixture(scope="module")
def present(record):
    return record.entries()


def is_kept(released, present):
    """It may have gained members and words at its end, and arguments that have defaults."""
    name, old = released.split("|")[0], released.split("|")[1].split()
    if name.endswith(" has "):
        # The first record has no types, and lacks some members. The "holds" entries have both.
        held = (entry.split("|")[1].split() for entry in present if entry.startswith(name[:-4] + "holds |"))
        names = [member.split(":")[0] for members in held for member in members]
        return [each for each in names if each in old] == old
    takes_arguments = name.split()[-1] == "parameters" or not (name.startswith("text") or name.endswith(" holds "))
    for new in (entry.split("|")[1].split() for entry in present if entry.startswith(name + "|")):
        # Python's operators have out and device after their own arguments, by name alone.
        by_name = {each for each in old if name.startswith("python") and each in ("boxes=", "out=", "device=")}
        ours, theirs = ([each for each in parts if each not in by_name] for parts in (old, new))
        same = len(theirs) >= len(ours) and all(b in (a, a + "=") for a, b in zip(ours, theirs, strict=False))
        optional = not takes_arguments or all(each.endswith("=") for each in theirs[len(ours) :])
        if same and optional and by_name <= set(new):
            return True
    return False


def test_nothing_released_has_gone(present):
    assert [entry for entry in RELEASED if not is_kept(entry, present)] == []


def test_all_that_is_new_is_recorded(present):
    assert sorted(set(present) - set(RELEASED)) == [], "run make record-api"


def test_the_record_has_types_and_every_member(present):
    for member in ("details:std::string_view", "max_pixels:std::int64_t"):
        assert any(member in entry.split() for entry in present)
    assert not is_kept("c++ A holds | size:int", ["c++ A holds | size:long"])


def test_the_record_has_the_c_abi(present):
    assert "c PIXLANE_ERROR_IO | 4" in present
    assert "c pixlane_call_run_on | pixlane_status(pixlane_call*,pixlane_stream)" in present
    assert any(entry.startswith("c pixlane_view holds") and "dims:int64_t[6]@32" in entry for entry in present)
    assert not is_kept("c A holds | size:int@0", ["c A holds | size:int@4"])


def test_the_soname_changes_with_the_layout(record):
    recorded = (HERE / "layout.txt").read_text().splitlines()
    assert record.changed_layouts(recorded, record.layout()) == [], "raise soversion in cmake/shared_library.cmake"
    assert recorded == record.layout(), "run make record-api"
    assert record.changed_layouts(["so.1", "A | int"], ["so.1", "A | int int"]) == ["A | int"]


@pytest.mark.parametrize(
    ("changed", "kept"),
    [("a b= c=", True), ("a= b=", True), ("a", False), ("b= a", False), ("a b", False), ("a b= c", False)],
)
def test_which_changes_count_as_breaks(changed, kept):
    assert is_kept("python f | a b=", [f"python f | {changed}"]) == kept
    assert not is_kept("python f | a b=", [f"python g | {changed}"])


def test_a_pipeline_pickled_by_the_first_release_opens():
    stored = b"cpixlane._pipeline\n_unpickle\n(Vgray | gaussian(size=5) | canny(50, 150)\nVcpu\nI2\nVlatency\ntR."
    pipeline = pickle.loads(stored)
    assert pipeline == pl.Pipeline("gray | gaussian(size=5) | canny(50, 150)")
    assert (pipeline.device, pipeline.threads) == ("cpu", 2)

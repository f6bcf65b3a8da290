"""The jobs of docs/cookbook.md, each as one pixlane call and as people write it without pixlane."""

from whole_jobs import changing, inspection, vision
from whole_jobs.job import InStrips, Job, plainly

__all__ = ["JOBS", "InStrips", "Job", "plainly"]

JOBS = vision.JOBS | changing.JOBS | inspection.JOBS
"""Each makes its inputs from an RGB photo with even sides."""

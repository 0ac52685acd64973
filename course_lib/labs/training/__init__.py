"""The training lab: choose the parts and the text, and watch a model learn."""

from course_lib.labs.training.lab import TrainingLab

__all__ = ["TrainingLab"]

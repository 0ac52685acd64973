"""Notebooks as files: a reader's copies and progress, slides, handouts, and grading."""

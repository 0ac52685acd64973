"""The exercises, quiz and diagrams of notebooks/13_build_your_own.ipynb."""

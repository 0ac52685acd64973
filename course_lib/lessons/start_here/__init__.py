"""The exercises, quiz and diagrams of notebooks/00_start_here.ipynb."""

"""The exercises, quiz and diagrams of notebooks/03_multi_head.ipynb."""

"""The exercises, quiz and diagrams of notebooks/09_pruning_heads.ipynb."""

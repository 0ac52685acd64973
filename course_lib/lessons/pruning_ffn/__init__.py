"""The exercises, quiz and diagrams of notebooks/10_pruning_ffn.ipynb."""

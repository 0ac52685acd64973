"""The exercises, quiz and diagrams of notebooks/01_attention.ipynb."""

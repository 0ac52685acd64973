"""The exercises, quiz and diagrams of notebooks/11_cross_attention.ipynb."""

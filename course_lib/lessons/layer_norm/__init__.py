"""The exercises, quiz and diagrams of notebooks/05_layer_norm.ipynb."""

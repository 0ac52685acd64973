"""The exercises, quiz and diagrams of notebooks/02_masks.ipynb."""

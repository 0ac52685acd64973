"""The exercises, quiz and diagrams of notebooks/07_positional_encodings.ipynb."""

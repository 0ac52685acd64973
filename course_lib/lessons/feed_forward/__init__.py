"""The exercises, quiz and diagrams of notebooks/04_feed_forward.ipynb."""

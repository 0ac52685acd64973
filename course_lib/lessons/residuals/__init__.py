"""The exercises, quiz and diagrams of notebooks/06_residuals.ipynb."""

"""The data, models and training recipes that experiments and bundled models share."""

"""The exercises, quiz and diagrams of notebooks/08_kv_cache.ipynb."""

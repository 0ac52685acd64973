"""The exercises, quiz and diagrams of notebooks/12_rnn_vs_transformer.ipynb."""

"""Driving JupyterLab in Chromium and Firefox, for tests, screenshots and benchmarks."""

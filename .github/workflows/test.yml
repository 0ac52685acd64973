name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest  # which has Chromium
    timeout-minutes: 75
    env:
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu  # torch without GPU libraries
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0  # some tests read released lessons from git
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - uses: actions/cache@v4
        with:
          path: ~/.cache/huggingface/hub
          key: models-${{ hashFiles('tests/weights/test_pretrained.py') }}
      - run: .ci/run

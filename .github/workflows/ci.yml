name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  build:
    name: ./x ${{ matrix.commands }}
    strategy:
      fail-fast: false
      matrix:
        commands: [test, dist wheel]
    runs-on: ubuntu-24.04
    # Debian 12 has packages of MLIR 22, and what is built there needs only glibc 2.36.
    container: rust:1.95-bookworm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - name: Run
        env:
          COMMANDS: ${{ matrix.commands }}
        run: for command in $COMMANDS; do ./x "$command"; done
      - uses: actions/upload-artifact@v4
        if: matrix.commands != 'test'
        with:
          name: kerf
          path: |
            target/dist/*.whl
            target/dist/*.tar.gz
          if-no-files-found: error

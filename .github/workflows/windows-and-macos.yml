# Linux is checked by .ci/run. This checks the systems that most students use.
name: Windows and macOS

on: [push, pull_request, workflow_dispatch]

permissions:
  contents: read

jobs:
  # A teacher makes the kits on Linux, and notes what they say there.
  make-kits:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install .
      - run: python .ci/kits.py make kits
      - uses: actions/upload-artifact@v6
        with:
          name: kits
          path: kits/

  check:
    needs: make-kits
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/download-artifact@v6
        with:
          name: kits
          path: kits/
      - name: As a student
        run: |
          pip install kits/harness/*.whl
          python .ci/kits.py check kits
      - name: As a teacher
        run: |
          pip install .
          grader verify dungeon
          grader verify skumleskogen

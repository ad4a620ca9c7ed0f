#!/usr/bin/env bash
# The Python package's tests, against the wheel that users get.
exec bash .ci/checks/python.sh release

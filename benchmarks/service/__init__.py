"""Measurements of the service, each run as ``python -m benchmarks.service.NAME``.

They start their own servers, which the tests use too.
"""

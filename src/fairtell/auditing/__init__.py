"""The `audit` command."""

from fairtell.auditing.job import audit, run_audit

__all__ = ["audit", "run_audit"]

"""The `audit` command."""

from fairtell.evaluation.audit.job import audit, run_audit

__all__ = ["audit", "run_audit"]

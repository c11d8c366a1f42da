"""Settings shared by every test."""

import os

import pytest
from hypothesis import HealthCheck, Phase, settings

settings.register_profile(
    "functree",
    max_examples=25 * int(os.environ.get("FUNCTREE_SOAK", "1")),
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("functree")
# For planted bugs, where any failing example will do.
settings.register_profile("unshrunk", settings(), phases=[Phase.generate])


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """In CI every tool is installed, so a skip hides a fault. Only the reference data may lack."""
    report = yield
    skipped = report.skipped and "FUNCTREE_REFERENCE_DATA" not in str(report.longrepr)
    if skipped and os.environ.get("FUNCTREE_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr}"
    return report

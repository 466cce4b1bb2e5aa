"""A sample of the sweep. long_sweep.py has all of it."""
import pytest

from support.sweep import check_job, job_name, jobs

pytestmark = [pytest.mark.native, pytest.mark.names]


@pytest.mark.parametrize("job", [job for job in jobs() if "quick" in job.notes], ids=job_name)
def test_stock_program(job):
    check_job(job)

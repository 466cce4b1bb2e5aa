"""Every job of inputs/sweep/jobs.txt. scripts/test-software runs this."""
import pytest

from support.sweep import check_job, job_name, jobs


@pytest.mark.parametrize("job", jobs(), ids=job_name)
def test_stock_program(job):
    check_job(job)

import pytest

from tests.faults.harness import Trial

pytestmark = pytest.mark.external


@pytest.mark.parametrize("shared", [False, True])
async def test_a_short_run_has_no_breach(folder, request, shared):
    trial = Trial(folder, request.getfixturevalue("postgres") if shared else None, seed=1)
    assert await trial.run(kills=20) == []
    assert trial.counts["sessions"] >= 8 and trial.counts["freezes"] and trial.counts["full disks"]


async def test_the_harness_notices_broken_delivery(folder):
    breaches = await Trial(folder, None, seed=1, broken=True).run(kills=8)
    assert any("doubled message" in breach for breach in breaches)

import pytest
from hypothesis import HealthCheck, settings

import playground as pg
from tests.support import GPT2, SMOL

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def smol():
    return pg.load(SMOL, device="cpu")


@pytest.fixture(scope="session")
def plain_smol():
    """The same model as transformers itself loads it, for use as an oracle."""
    return _plain(SMOL)


@pytest.fixture(scope="session")
def gpt2():
    return pg.load(GPT2, device="cpu")


@pytest.fixture(scope="session")
def plain_gpt2():
    return _plain(GPT2)


def _plain(name):
    from transformers import AutoModelForCausalLM, AutoTokenizer

    return AutoModelForCausalLM.from_pretrained(name, dtype="float32").eval(), AutoTokenizer.from_pretrained(name)

"""The page in a process of its own, on a model that stalls: python -m tests.ui.held_server PORT PASSES"""

import sys

from playground.server.model_cache import ModelCache
from playground.server.policy import Policy
from playground.server.service import Service
from playground.ui.page import launch
from tests.ui.tabs import Held


def stalling(name, **_):
    model = Held()
    model.hold(float(sys.argv[2]))
    return model


page = launch(Service(Policy(False, "scripted"), ModelCache(stalling)), "127.0.0.1", int(sys.argv[1]))
print(page.local_url, flush=True)
page.block_thread()

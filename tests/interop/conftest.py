import pytest

from hub import Hub, station
from keys import make_key
from mixes import MIXES
from wire import Listener


@pytest.fixture(scope="session")
def ours(tmp_path_factory):
    return make_key(tmp_path_factory.mktemp("keys"), "hub")


@pytest.fixture(scope="session")
def theirs(tmp_path_factory):
    return make_key(tmp_path_factory.mktemp("keys"), "peer")


@pytest.fixture(scope="session")
def shared_listener():
    with Listener() as listener:
        yield listener
        listener.shutdown()


@pytest.fixture
def listener(shared_listener):
    shared_listener.reset()
    return shared_listener


@pytest.fixture(scope="module")
def hub(tmp_path_factory, ours, theirs, shared_listener):
    """Has one partner for each mix, named after it."""
    partners = {str(mix): mix.profile(theirs.cert, shared_listener.url) for mix in MIXES}
    with Hub(tmp_path_factory.mktemp("hub"), {"hub": station("HUB", ours)}, partners) as running:
        yield running

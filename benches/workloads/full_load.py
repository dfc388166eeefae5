"""Whether delivery keeps up with intake when partners send as fast as they are answered."""

import sys
import time

from . import machine
from .endpoint import quick_endpoint
from .hub import Hub, inbound, other_hub
from .setup import CONNECTIONS, Figures, Setup

PLAIN_SENDING = 'sign = "none"\nencrypt = "none"\nsigned_receipt = false'
#: A count that comes later than this share of the load's length flatters the hub.
LATENESS_MAX = 0.005


def keep_up(hub: Hub, profile: str) -> Figures:
    """No receipt is sampled, since checking them would give the hub time to catch up."""
    seconds = hub.setup.sizes.full_load_seconds
    options = ("--profile", profile, "--connections", CONNECTIONS, "--seconds", seconds)
    report = hub.setup.bench(hub.as2_url, *options, "--sample", 0)
    ended = time.perf_counter()
    delivered = hub.delivered()
    if (late := time.perf_counter() - ended) > seconds * LATENESS_MAX:
        print(f"the delivered share is too high: it was read {late:.2f} s late", file=sys.stderr)
    return {
        "seconds": report["seconds"],
        "late_seconds": late,
        "accepted_rate": report["per_second"],
        "delivered_percent": delivered * 100 / report["ok"],
    }


def to_files(profile: str, setup: Setup) -> Figures:
    with inbound(setup) as hub:
        return keep_up(hub, profile)


def to_http(profile: str, setup: Setup) -> Figures:
    with quick_endpoint() as endpoint:
        target = setup.target("http-poster", f'url = "{endpoint.url}"')
        with Hub(setup, setup.partner() + target) as hub:
            figures = keep_up(hub, profile)
        endpoint_percent = machine.cpu_seconds(endpoint.pid) * 100 / figures["seconds"]
    return figures | {"endpoint_percent": endpoint_percent}


def to_hub(profile: str, setup: Setup) -> Figures:
    """Relays each message with the layers that it came with."""
    with other_hub(setup, "bolt") as bolt:
        layers = PLAIN_SENDING if profile == "plain" else ""
        partners = setup.partner() + setup.partner("bolt", f'url = "{bolt.as2_url}"\n{layers}')
        relay = setup.target("as2-sender", 'station = "hub"\npartner = "bolt"')
        with Hub(setup, partners + relay) as hub:
            return keep_up(hub, profile)

"""What `--proxy` may name."""

from ipaddress import ip_address

import pytest

from web.requests.proxy import networks_of


@pytest.mark.parametrize(
    ("proxy", "inside", "outside"),
    [
        ("localhost", "127.0.0.1", "192.0.2.1"),
        ("192.0.2.7/24", "192.0.2.200", "198.51.100.1"),
        ("2001:DB8:0::1", "2001:db8::1", "192.0.2.1"),
    ],
)
def test_a_proxy_is_an_address_a_range_or_a_name(proxy, inside, outside):
    networks = networks_of(proxy)
    trusted = [
        address
        for address in (inside, outside)
        if any(ip_address(address) in network for network in networks)
    ]
    assert trusted == [inside]

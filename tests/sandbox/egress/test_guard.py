"""Nothing here dials: addresses are judged by pure functions, or come from an injected resolver."""

import random
import re
from contextlib import suppress
from ipaddress import ip_address

import pytest
from pydantic import ValidationError

from sandbox.egress.guard import Guard, PrivateAddress, is_public
from sandbox.egress.policy import host_name
from sandbox.egress.settings import EgressSettings
from tests.sandbox.egress.internet import Dialler, resolving

PUBLIC = "93.184.216.34"
PRIVATE_IPV4 = [
    *("0.0.0.0", "0.1.2.3", "127.0.0.1", "127.9.9.9", "10.0.0.1", "172.31.255.255", "192.168.1.1"),
    *("100.64.0.1", "100.100.100.200", "169.254.169.254", "168.63.129.16", "192.0.0.192"),
    *("192.88.99.1", "198.18.0.1", "203.0.113.1", "224.0.0.1", "240.0.0.1", "255.255.255.255"),
]
PRIVATE_IPV6 = [
    *("::", "::1", "fe80::1", "fec0::1", "fd00:ec2::254", "ff02::1", "ff0e::1", "100::1"),
    *("2001::1", "2001:db8::1", "2002:7f00:1::", "2002:a9fe:a9fe::1", "64:ff9b:1::1", "3fff::1"),
]


def guard(opened="", **names):
    return Guard(EgressSettings(private_addresses=opened), resolving(**names), Dialler())


def test_private_addresses_are_not_public_in_any_wrapping():
    wrappings = ("", "::ffff:", "64:ff9b::", "::", "::ffff:0:")
    addresses = [prefix + each for each in PRIVATE_IPV4 for prefix in wrappings] + PRIVATE_IPV6
    assert [each for each in addresses if is_public(ip_address(each))] == []


def test_the_internet_is_public():
    for each in (PUBLIC, "172.32.0.1", "2606:4700::1111", f"::ffff:{PUBLIC}", f"64:ff9b::{PUBLIC}"):
        assert is_public(ip_address(each)), each


def test_a_host_has_one_normal_form():
    forms = {
        "Example.ORG.": "example.org",
        "Bücher.example": "xn--bcher-kva.example",
        "faß.de": "xn--fa-hia.de",
        "例子。测试": "xn--fsqu00a.xn--0zwm56d",
        "my_host": "my_host",
        "[2606:4700:0::1111]": "2606:4700::1111",
        "::FFFF:7f00:1": "127.0.0.1",
        "１２７.０.０.１": "127.0.0.1",
    }
    assert {text: host_name(text) for text in forms} == forms


def test_odd_numbers_and_other_text_are_no_hosts():
    for text in [
        *("2130706433", "0x7f000001", "0x7f.1", "127.1", "0177.0.0.1", "127.0.0.01", "0", "a.1"),
        *("", ".", "a..b", "-a.org", "a b", "a.org\n", "a.org:80", "http://a.org", "*.a.org"),
        *("u@a.org", "fe80::1%eth0", "[1.2.3.4]", "a" * 64, "a." * 130, "a\u202eb.org", "\ud800"),
    ]:
        with pytest.raises(ValueError, match=r"such as example\.org"):
            host_name(text)


def test_any_accepted_host_is_plain_and_stable():
    dice, accepted = random.Random(1), []
    for _ in range(5000):
        with suppress(ValueError):
            text = "".join(dice.choices("aZ01fx..::-_[]%/ ßé。\u200b\n", k=dice.randint(1, 7)))
            accepted.append(host_name(text))
    assert len(accepted) > 200
    for name in accepted:
        assert re.fullmatch(r"[a-z0-9._:-]+", name)
        assert host_name(name) == name


def test_an_admin_opens_addresses_networks_and_ports():
    opened = guard("10.0.0.5, 192.168.1.0/24:8080,[fd00::5]:443, fd01::/64,")
    for address, port, expected in [
        *(("10.0.0.5", 22, True), ("10.0.0.6", 22, False), ("fd01::9", 1, True)),
        *(("192.168.1.9", 8080, True), ("192.168.1.9", 80, False)),
        *(("fd00::5", 443, True), ("fd00::5", 80, False)),
    ]:
        assert opened.permits(ip_address(address), port) is expected, (address, port)


@pytest.mark.parametrize("entry", ["nas.local", "10.0.0.5:0", "10.0.0.5:99999", "10.0.0.5/8"])
def test_a_bad_opening_is_named(entry):
    with pytest.raises(ValidationError, match=f"'{entry}' is not"):
        EgressSettings(private_addresses=f"10.0.0.1,{entry}")


async def test_a_route_holds_only_the_permitted_addresses():
    checked = guard(mixed=["10.0.0.1", PUBLIC, "::1"], inner=["::ffff:169.254.169.254"])
    assert (await checked.route("http", "mixed.test", 80)).addresses == [ip_address(PUBLIC)]
    for host in ("inner.test", "[::ffff:10.0.0.1]"):
        with pytest.raises(PrivateAddress):
            await checked.route("http", host, 80)


async def test_behind_a_proxy_all_known_addresses_must_pass(monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "gate.test:3128")
    monkeypatch.setenv("NO_PROXY", "near.test")
    checked = guard(gate=["10.0.0.2"], mixed=[PUBLIC, "10.0.0.1"], near=[PUBLIC])

    unknown = await checked.route("https", "unknown.test", 443)
    assert (unknown.addresses, unknown.port) == ([ip_address("10.0.0.2")], 3128)
    assert (await checked.route("https", "near.test", 443)).proxy is None
    for host in ("mixed.test", "gate.test", "169.254.169.254"):
        with pytest.raises(PrivateAddress):
            await checked.route("https", host, 443)

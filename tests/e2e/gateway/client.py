"""What a job does to the route `web` where curl will not do. The argument names a function."""

import hashlib
import http.client
import json
import os
import random
import re
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor

HOST, PORT = os.environ["PADDOCK_GATEWAY"].removeprefix("http://").split(":")
MIB = 1 << 20


def ask(path, method="GET", body=None):
    connection = http.client.HTTPConnection(HOST, int(PORT), timeout=60)
    connection.request(method, "/web" + path, body)
    return connection


def fetch(path):
    return ask(path).getresponse().read()


def state(name):
    return json.loads(fetch("/state"))[name]


def steps():
    """Each step is made only once the one before has arrived here."""
    reply = ask("/steps").getresponse()
    for step in "123":
        fetch("/release/" + step)
        print(reply.read(1).decode())


def stall():
    reply = ask("/flood").getresponse()
    before = -1
    while (flooded := state("flooded")) != before:
        before = flooded
        time.sleep(0.3)
    print("held back" if flooded < 512 else f"{flooded} of 2048 blocks were taken")
    block = bytes(range(256)) * 256
    print(sum(piece == block for piece in iter(lambda: reply.read(len(block)), b"")))


def hang_up():
    connection = ask("/flood")
    connection.getresponse().read(1)
    connection.close()
    while state("hang_ups") == 0:
        time.sleep(0.02)
    print("noticed")


def uploads():
    body = os.urandom(3 * MIB)
    for given in body, iter([body[:MIB], body[MIB:]]):
        seen = json.load(ask("/echo", "PUT", given).getresponse())
        print(seen["digest"] == hashlib.sha256(body).hexdigest())
    reply = ask("/echo", "PUT", bytes(65 * MIB)).getresponse()
    print(reply.status, reply.read().decode(), end="")


def hoard():
    """Three unfinished requests pass what one job may have buffered."""
    hoarders = [socket.create_connection((HOST, PORT), timeout=60) for _ in range(3)]
    for hoarder in hoarders:
        hoarder.sendall(b"PUT /web/echo HTTP/1.1\r\nContent-Length: 60000000\r\n\r\n")
        hoarder.sendall(bytes(55 * MIB))
    print(hoarders[2].recv(12).decode())
    for hoarder in hoarders:
        hoarder.close()
    while (status := ask("/echo", "PUT", bytes(MIB)).getresponse().status) == 503:
        time.sleep(0.02)
    print(status)


def crowd():
    """More than the gateway accepts at once, and none is closed from this side."""
    connections = [ask("/release/none") for _ in range(300)]
    with ThreadPoolExecutor(8) as pool:
        print(list(pool.map(lambda each: each.getresponse().status, connections)).count(200))


def pipeline():
    with socket.create_connection((HOST, PORT), timeout=60) as connection:
        connection.sendall(
            b"GET /web/echo/1 HTTP/1.1\r\n\r\nHEAD /web/redirect HTTP/1.1\r\n\r\n"
            b"GET /web/leak HTTP/1.0\r\nConnection: keep-alive\r\n\r\n"
        )
        text = connection.makefile().read()
    print(re.findall(r"HTTP/1.. (\d+)", text), "Content-Length: 5\n" in text, "moved" in text)
    print(text.splitlines()[-1])


def many():
    """Overlapping calls, some of them alike, in an order that differs from run to run."""
    paths = [f"/echo/{number % 150}" for number in range(300)]
    random.shuffle(paths)
    with ThreadPoolExecutor(8) as pool:
        replies = pool.map(lambda path: json.loads(fetch(path))["path"] == "/api" + path, paths)
        print(sum(replies))


def deletions():
    """More calls wait for an approval than an attempt has seats, and a read gets past them."""
    waiting = [ask(f"/echo/{number}", "DELETE") for number in range(70)]
    fetch("/wait/asked")
    print(json.loads(fetch("/echo/read"))["path"], flush=True)
    print([each.getresponse().status for each in waiting].count(200))


globals()[sys.argv[1]]()

"""Inspected HTTPS at 32 kept connections: Postern with its evidence log, beside Squid's ssl_bump and mitmproxy."""

import os
import statistics
import subprocess

from peers import CONNECTIONS, ROUNDS, SECONDS, free_port, in_turns, stand

BODY = b"x" * 1023 + b"\0"
LARGE_BYTES = 2 * 10**9
BARS = {"squid": 2, "mitmproxy": 10}
MAX_ADDED_MEGABYTES = 10

ORIGIN = """ssl http2; ssl_protocols TLSv1.2 TLSv1.3; dav_methods PUT;
ssl_certificate {folder}/origin.pem; ssl_certificate_key {folder}/origin.key;"""

BUMP = """ssl-bump tls-cert={folder}/bump.pem tls-key={folder}/bump.key
sslcrtd_program /usr/lib/squid/security_file_certgen
tls_outgoing_options cafile={folder}/origin.pem
ssl_bump bump all"""


def make_certificate(folder, name, *flags):
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
                    "-subj", f"/CN={name}", "-keyout", folder / f"{name}.key", "-out", folder / f"{name}.pem", *flags],
                   capture_output=True, check=True)


def load(build, proxy, origin, seconds):
    """Returns how many requests were answered in that time."""
    words = [build / "https_bench", *map(str, (proxy.port, origin.port, CONNECTIONS, seconds))]
    return int(subprocess.check_output(words, timeout=seconds + 60))


def start_origin(bench):
    make_certificate(bench.folder, "origin", "-addext", "subjectAltName=IP:127.0.0.1")
    bench.env["SSL_CERT_FILE"] = f"{bench.folder}/origin.pem"
    (bench.folder / "data").write_bytes(BODY)
    return bench.nginx(ORIGIN.format(folder=bench.folder))


def start_squid(bench):
    make_certificate(bench.folder, "bump")
    (bench.folder / "bump.key").chmod(0o644)
    return bench.squid(BUMP.format(folder=bench.folder))


def start_mitmproxy(bench):
    port = free_port()
    return bench.serve(port, "/usr/bin/mitmdump", "--listen-host", "127.0.0.1", "-p", port, "--set", "confdir=mitm",
                       "--set", f"ssl_verify_upstream_trusted_ca={bench.folder}/origin.pem")


def added_megabytes(folder, origin, proxy):
    """What a large download and a large upload, in each version of HTTP, add to the peak memory."""
    with (folder / "large").open("wb") as file:
        file.truncate(LARGE_BYTES)
    before = proxy.peak_megabytes()
    site = f"https://127.0.0.1:{origin.port}"
    for version in ("--http1.1", "--http2"):
        for words in ([f"{site}/large"], ["-T", "large", f"{site}/copy"]):
            sizes = subprocess.run(["curl", "-fsS", version, "--proxy", f"http://127.0.0.1:{proxy.port}",
                                    "--noproxy", "", "--cacert", "state/proxy/ca.pem", "-o", os.devnull, "-w",
                                    "%{size_download} %{size_upload}", *words],
                                   cwd=folder, stdout=subprocess.PIPE, check=True).stdout
            if max(map(int, sizes.split())) != LARGE_BYTES:
                raise RuntimeError(f"the large body was cut: {sizes!r}")
            (folder / "copy").unlink(missing_ok=True)
    return proxy.peak_megabytes() - before


def run(build):
    with stand(build) as bench:
        origin = start_origin(bench)
        proxies = {"squid": start_squid(bench), "mitmproxy": start_mitmproxy(bench),
                   "postern": bench.postern(f"allow http GET, PUT 127.0.0.1:{origin.port}/**\n")}
        counts = in_turns(proxies, lambda proxy, seconds: load(build, proxy, origin, seconds))
        rates = {name: statistics.median(answered[1:]) / SECONDS for name, answered in counts.items()}
        print(f"{CONNECTIONS} connections, 1 KiB responses, medians of {ROUNDS} rounds of {SECONDS} s")
        for name, proxy in proxies.items():
            print(f"{name:10} {rates[name]:7.0f} requests/s   peak {proxy.peak_megabytes():5.1f} MB   "
                  f"CPU {proxy.cpu_seconds() / max(sum(counts[name]), 1) * 1e6:5.0f} us each")
        all_logged = bench.count_decisions() >= sum(counts["postern"])
        added = added_megabytes(bench.folder, origin, proxies["postern"])

    for name, bar in BARS.items():
        print(f"postern / {name}: {rates['postern'] / rates[name]:.2f} (bar: at least {bar})")
    print(f"every request logged: {all_logged}")
    print(f"{LARGE_BYTES / 1e9:g} GB each way adds {added:.1f} MB (bar: under {MAX_ADDED_MEGABYTES})")
    fast = all(rates["postern"] >= bar * rates[name] for name, bar in BARS.items())
    return fast and all_logged and added < MAX_ADDED_MEGABYTES

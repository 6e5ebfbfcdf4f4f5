"""One libtorrent peer, which dials only the addresses that it is given. Runs in the project's .venv."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

import libtorrent

_PORT = 6881

_NO_DISCOVERY = {
    "enable_dht": False,
    "enable_lsd": False,
    "enable_natpmp": False,
    "enable_upnp": False,
    "dht_bootstrap_nodes": "",
    "webtorrent_stun_server": "",
}


def emit(event: str, **fields: object) -> None:
    print(json.dumps({"event": event, **fields}), flush=True)


def create(file: Path, torrent: Path, piece_bytes: int) -> None:
    storage = libtorrent.file_storage()
    storage.add_file(file.name, file.stat().st_size)
    creator = libtorrent.create_torrent(storage, piece_bytes, libtorrent.create_torrent.v1_only)
    libtorrent.set_piece_hashes(creator, str(file.parent))
    torrent.write_bytes(libtorrent.bencode(creator.generate()))


def open_session(address: str, settings: dict[str, Any]) -> Any:
    alerts = libtorrent.alert_category
    own = {
        "listen_interfaces": f"{address}:{_PORT}",
        "alert_mask": alerts.status | alerts.error | alerts.storage,
    }
    without_plugins = 0
    return libtorrent.session(settings | _NO_DISCOVERY | own, without_plugins)


def add_torrent(session: Any, options: argparse.Namespace) -> Any:
    flags = libtorrent.torrent_flags
    parameters = libtorrent.load_torrent_file(str(options.torrent))
    parameters.save_path = str(options.file.parent)
    parameters.flags &= ~(flags.auto_managed | flags.paused)
    return session.add_torrent(parameters)


def wait_at_gate(handle: Any, peers: list[str]) -> None:
    # A torrent that resumes dials at once; a running one waits for its next tick.
    handle.pause()
    for peer in peers:
        handle.connect_peer((peer, _PORT))
    emit("ready")
    sys.stdin.readline()
    handle.resume()


def serve(options: argparse.Namespace) -> None:
    session = open_session(options.listen, options.settings)
    handle = add_torrent(session, options)
    is_flushing = False
    while True:
        session.wait_for_alert(1000)
        for alert in session.pop_alerts():
            if isinstance(alert, libtorrent.torrent_checked_alert):
                if options.peer:
                    wait_at_gate(handle, options.peer)
            elif isinstance(alert, libtorrent.torrent_finished_alert):
                is_flushing = True
                handle.flush_cache()  # The last piece may not have been written yet.
            elif isinstance(alert, libtorrent.cache_flushed_alert) and is_flushing:
                is_flushing = False
                status = handle.status()
                emit(
                    "complete",
                    useless_bytes=status.total_redundant_bytes,
                    bytes=status.total_payload_download,
                )
            elif isinstance(alert, libtorrent.listen_failed_alert | libtorrent.torrent_error_alert):
                sys.exit(alert.message())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("torrent", type=Path)
    role = parser.add_mutually_exclusive_group(required=True)
    role.add_argument("--create", type=int, metavar="PIECE_BYTES", help="0 lets libtorrent choose")
    role.add_argument("--listen", metavar="ADDRESS")
    parser.add_argument("--settings", type=json.loads, default={})
    parser.add_argument("--peer", action="append", default=[])
    options = parser.parse_args()
    if options.listen:
        serve(options)
    else:
        create(options.file, options.torrent, options.create)


if __name__ == "__main__":
    main()

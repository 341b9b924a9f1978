"""What a fleet in a store costs: a posted reading, a read, a daily update, and its size.

Usage: python benchmarks/store.py DATA [--meters 20 2000] [--postgres URL]

Twenty meters are fitted, and then updated daily. Larger fleets are filled
with copies of those. CPU seconds are the server's with its workers, and bytes are those that they
passed to the system to write. This needs Linux.
"""

import argparse
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import psutil
import sqlalchemy as sa

import foreload
from foreload import store
from foreload.forecasting.model.persistence import to_document
from foreload.forecasting.storage import connection, places
from foreload.forecasting.storage.address import locate
from foreload.forecasting.storage.blocks import split
from foreload.jobs.forecasting import run_update

FITTED, HISTORY_DAYS, REQUESTS = 20, 425, 40
END, DAY = pd.Timestamp("2019-10-01", tz="UTC"), pd.Timedelta(days=1)


def meters(data: Path, days: int) -> pd.DataFrame:
    frame = pd.read_parquet(data / "buildings.parquet")
    frame["load"] = frame["load"].replace(0, np.nan)  # The archive writes a gap as zero.
    frame = frame[frame["time"].between(END - HISTORY_DAYS * DAY, END + (days + 4) * DAY)]
    whole = frame.groupby("series", observed=True)["load"].count().nlargest(FITTED).index
    return frame.loc[frame["series"].isin(whole), ["series", "time", "load", "temperature"]]


def known_at(rows: pd.DataFrame, now: pd.Timestamp, since: pd.Timestamp | None = None):
    """The readings from `since` up to `now`, and two days of weather more."""
    rows = rows[(rows["time"] < now + 2 * DAY) & (rows["time"] >= (since or rows["time"].min()))]
    return rows.assign(load=rows["load"].where(rows["time"] < now))


def size(address) -> int:
    with connection.transaction(address) as db:
        if address.is_sqlite:
            return db.scalar(
                sa.text("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
            )
        tables = "pg_tables WHERE tablename LIKE 'foreload%'"
        return int(
            db.scalar(sa.text(f"SELECT sum(pg_total_relation_size(tablename::text)) FROM {tables}"))
        )


def blocks(address) -> dict[tuple, int]:
    query = "SELECT series, part, key, length(content) FROM foreload_blocks"
    with connection.transaction(address) as db:
        return {tuple(row[:3]): row[3] for row in db.execute(sa.text(query))}


def used(process: psutil.Process, address) -> np.ndarray:
    """CPU seconds and bytes written so far. Of PostgreSQL, the bytes are those of its log."""
    family = [process, *process.children(recursive=True)]
    seconds = sum(sum(member.cpu_times()[:4]) for member in family)
    if address.is_sqlite:
        return np.array([seconds, sum(member.io_counters().write_chars for member in family)])
    with connection.transaction(address) as db:
        return np.array([seconds, float(db.scalar(sa.text("SELECT pg_current_wal_lsn() - '0/0'")))])


@contextmanager
def serving(address):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    words = [sys.executable, "-m", "foreload", "serve", address.store, "--port", str(port)]
    with (
        subprocess.Popen(words, stdout=subprocess.DEVNULL) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=300) as client,
    ):
        try:
            while server.poll() is None:
                with suppress(httpx.ConnectError):
                    client.get(f"/api/models/{address.name}/deliveries", params={"series": "0"})
                    break
                time.sleep(0.2)
            yield psutil.Process(server.pid), client
        finally:
            server.terminate()


def copies(model: foreload.Forecaster, count: int):
    fitted = list(model)
    for number in range(count):
        twin = fitted[number % len(fitted)].branch()
        twin.series = replace(twin.series, name=str(number))
        twin.latest = replace(twin.latest, name=str(number))
        yield twin.name, to_document(twin)


def requests(address, count: int, now: pd.Timestamp) -> dict[str, float]:
    api, found = f"/api/models/{address.name}", {}
    with serving(address) as (server, client):

        def post(number):
            time = now + pd.Timedelta(hours=number // count)
            row = {"series": str(number * 37 % count), "time": time.isoformat(), "load": 50.0}
            answer = client.post(f"{api}/readings", json={"readings": [row], "forecast": False})
            assert answer.json()["delivery"]

        def read(number):
            client.get(f"{api}/forecast", params={"series": number * 37 % count}).raise_for_status()

        for name, request in {"post": post, "read": read}.items():
            request(0)
            before = used(server, address)
            for number in range(1, REQUESTS + 1):
                request(number)
            seconds, written = (used(server, address) - before) / REQUESTS
            found[f"{name}, CPU ms"] = 1000 * seconds
            found |= {"post, MB written": written / 1e6} if request is post else {}
        return found | {"server, MB": server.memory_info().rss / 1e6}


def issued_bytes(folder: Path) -> str:
    """A year of hourly issues of 48 hours of 15-minute data, from the size of two days of them."""
    rows = foreload.simulate_feeder(days=60).frame.set_index("time")[["load"]]
    rows = rows.resample("15min").interpolate().dropna().reset_index()
    model = foreload.Forecaster(effort="fast", every="1h").fit(rows[: -48 * 4])
    for hour in range(47, 0, -1):
        model.update(rows[-(hour + 1) * 4 : -hour * 4])
    document = to_document(model[None])["issued"]
    store.write(folder / "issued", "work", [("", document)])
    packed = sum(len(block.packed()) for block in split(document)[1].values())
    in_file, in_store = np.array([(folder / "issued").stat().st_size, packed]) * 365 / 2 / 1e6
    return f"A year of hourly issues: {in_file:.0f} MB in a file, {in_store:.0f} MB in a store"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--meters", type=int, nargs="+", default=[20, 2000])
    parser.add_argument("--days", type=int, default=35, help="daily updates to measure")
    parser.add_argument("--postgres", help="the URL of an empty database; default: SQLite")
    given = parser.parse_args()
    rows = meters(given.data, given.days)
    model = foreload.Forecaster(effort="fast", country="GB").fit(known_at(rows, END))
    with tempfile.TemporaryDirectory() as scratch:
        folder, own = Path(scratch), psutil.Process()
        address = locate(f"{given.postgres or folder / 'fitted.db'}#fleet")
        model.save(address)
        model.save(folder / "model.foreload")
        print(f"File: {(folder / 'model.foreload').stat().st_size / FITTED / 1e6:.2f} MB a meter")
        print(f"Store: {size(address) / FITTED / 1e6:.2f} MB a meter")
        days = {}
        for day in range(1, given.days + 1):
            now, old, before = END + day * DAY, blocks(address), used(own, address)
            new = known_at(rows, now, now - DAY)
            run_update(address, new, folder / "out", now=now, report=False, jobs=1)
            seconds, written = used(own, address) - before
            fresh = sum(length for key, length in blocks(address).items() if key not in old)
            days[day] = np.array([seconds, size(address) / 1e6, fresh / 1e6, written / 1e6])
        columns = ["CPU s", "store, MB", "new records, MB", "written, MB"]
        each = pd.DataFrame(days, columns).T / FITTED
        print("Daily updates, for each meter:", each.describe().round(3).iloc[[1, 3, 7]], sep="\n")
        print(issued_bytes(folder))
        table = {}
        for count in given.meters:
            address = locate(f"{given.postgres or folder / f'{count}.db'}#copies")
            places.replace_model(address, model.header, copies(model, count), None)
            table[f"{count:,} meters"] = requests(address, count, END)
        print(pd.DataFrame(table).round(2))


if __name__ == "__main__":
    main()

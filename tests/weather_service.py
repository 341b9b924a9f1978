"""A stand-in for Open-Meteo on loopback, written from its documentation.

Use it through the fixture `weather_service`, which gives Foreload the same clock:

    weather_service.now = pd.Timestamp("2025-06-02 10:00Z")   # or .advance("1D")
    weather_service.fault = "down"                             # None mends it; see FAULTS
    weather_service.outages.append((start, end))               # down while the clock is in there
    weather_service.requests                                   # what it was asked, and when

Its weather is a formula (`actual`), and a forecast is wrong by an amount that grows with its lead
and tells which model run it came from (`forecast`).
"""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pandas as pd

HOUR, DAY = pd.Timedelta(hours=1), pd.Timedelta(days=1)
RUN_INTERVAL, PUBLISHED_AFTER = "6h", pd.Timedelta(hours=5)
FAULTS = ("down", "quota", "hang-up", "silent", "half", "stream-error", "nulls", "redirect", "echo")
UNITS = {
    "temperature_2m": "°C",
    "shortwave_radiation": "W/m²",
    "wind_speed_10m": "km/h",
    "relative_humidity_2m": "%",
    "precipitation": "mm",
}
PLACES = [
    {"name": "Utrecht", "latitude": 52.09083, "longitude": 5.12222, "country_code": "NL"},
    {"name": "Utrecht", "latitude": -27.65862, "longitude": 30.32166, "country_code": "ZA"},
    {"name": "Bremen", "latitude": 53.07582, "longitude": 8.80717, "country_code": "DE"},
]


def _hours(times):
    return np.asarray((times - pd.Timestamp(0, tz="UTC")) / HOUR)


def actual(name, times, latitude=52.09):
    """A variable as the service stamps it: radiation and rain are those of the hour before."""
    hours = _hours(times)
    spell = np.sin(hours / 17 + latitude) + np.sin(hours / 41 + 2 * latitude)
    day = np.sin(2 * np.pi * (hours - 6.5) / 24)
    values = {
        "temperature_2m": 14 + 4 * spell + 3 * np.sin(2 * np.pi * (hours - 9) / 24),
        "shortwave_radiation": np.maximum(day, 0) * (500 + 150 * np.sin(hours / 29)),
        "wind_speed_10m": 18 + 9 * np.sin(hours / 13 + latitude),
        "relative_humidity_2m": 70 + 15 * np.sin(hours / 23),
        "precipitation": np.maximum(np.sin(hours / 7) - 0.8, 0) * 10,
    }
    return values[name].round(1)


observed = actual  # A test may change what is observed, and leave the forecasts as they were.


def forecast(name, times, runs, latitude=52.09):
    """What the model runs that began at `runs` gave for `times`."""
    error = np.sin(_hours(runs) * 0.37) * np.maximum(_hours(times) - _hours(runs), 0) / 30
    return (actual(name, times, latitude) + error * (name == "temperature_2m")).round(1)


def meter(days=42, end="2025-06-02", latitude=52.09, step="1h", seed=0):
    """Readings up to `end` (UTC) that rise by 1.5 with each degree of the stand-in's weather."""
    stop = pd.Timestamp(end, tz="UTC")
    time = pd.date_range(stop - days * DAY, stop, freq=step, inclusive="left")
    load = 40 + 10 * np.sin(2 * np.pi * (time.hour - 12) / 24).to_numpy()
    load += 1.5 * actual("temperature_2m", time.floor("h"), latitude)
    noise = np.random.default_rng(seed).normal(0, 0.3, len(time))
    return pd.DataFrame({"time": time, "load": load + noise})


@dataclass(frozen=True)
class Request:
    time: pd.Timestamp
    host: str  # The public host that it stands for, or "" as a self-hosted server.
    kind: str  # forecast, archive, previous-runs or search.
    query: dict
    headers: dict


class WeatherService:
    """At `url` it is a self-hosted server, and at `url/HOST` each of the public ones."""

    def __init__(self, now="2025-06-02T00:00Z"):
        self.now = pd.Timestamp(now)
        self.fault, self.faulty_kinds, self.faults_left = None, None, np.inf
        self.outages, self.requests = [], []
        self.runs_kept_since = pd.Timestamp("2024-01-01T00:00Z")
        self._closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.service = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def advance(self, span):
        self.now += pd.Timedelta(span)

    def kinds(self):
        """The kind of each request since the last call."""
        asked, self.requests = self.requests, []
        return [request.kind for request in asked]

    def fault_for(self, request):
        if any(start <= self.now < end for start, end in self.outages):
            return "down"
        if self.fault and self.faults_left and request.kind in (self.faulty_kinds or request.kind):
            self.faults_left -= 1
            return self.fault
        return None

    def answer(self, request, nulls=False):
        query = request.query
        if request.kind == "search":
            named = [place for place in PLACES if place["name"] == query["name"]]
            named = named[: int(query.get("count", 10))]
            found = [p for p in named if query.get("countryCode") in (None, p["country_code"])]
            return {"generationtime_ms": 0.1} | ({"results": found} if found else {})
        assert (query["timezone"], query["timeformat"]) == ("GMT", "unixtime")
        times, places = self._times(request), []
        pairs = zip(query["latitude"].split(","), query["longitude"].split(","), strict=True)
        for latitude, longitude in (map(float, pair) for pair in pairs):
            hourly, units = {"time": times.as_unit("s").asi8.tolist()}, {"time": "unixtime"}
            for column in query["hourly"].split(","):
                name, _, lead = column.partition("_previous_day")
                values, unit = self._values(request.kind, name, lead, times, latitude), UNITS[name]
                if unit == "km/h" and query.get("wind_speed_unit") == "ms":
                    values, unit = (values / 3.6).round(2), "m/s"
                hourly[column] = [None if nulls or v != v else v for v in values.tolist()]
                units[column] = "undefined" if nulls else unit
            place = {"latitude": latitude, "longitude": longitude, "utc_offset_seconds": 0}
            places.append(place | {"hourly_units": units, "hourly": hourly})
        return places if len(places) > 1 else places[0]

    def _times(self, request):
        query, today = request.query, self.now.floor("D")
        if "start_date" in query:
            first, last = (pd.Timestamp(query[k], tz="UTC") for k in ("start_date", "end_date"))
        else:
            first = today - int(query.get("past_days", 0)) * DAY
            last = today + (int(query.get("forecast_days", 7)) - 1) * DAY
        earliest, latest = {
            "forecast": (today - 92 * DAY, today + 15 * DAY),
            "archive": (pd.Timestamp("1940-01-01T00:00Z"), today),
            "previous-runs": (pd.Timestamp("2016-01-01T00:00Z"), today + 15 * DAY),
        }[request.kind]
        if not earliest <= first <= last <= latest:
            raise ValueError("Parameter 'start_date' is out of allowed range")
        return pd.date_range(first, last + DAY, freq="h", inclusive="left")

    def _values(self, kind, name, lead, times, latitude):
        if kind == "archive":
            return np.where(times < self.now - 5 * DAY, observed(name, times, latitude), np.nan)
        newest = (self.now - PUBLISHED_AFTER).floor(RUN_INTERVAL)
        runs = (times - int(lead or 0) * DAY).floor(RUN_INTERVAL)
        values = forecast(name, times, runs.where(runs < newest, newest), latitude)
        if lead:
            return np.where(times >= self.runs_kept_since, values, np.nan)
        return np.where(times <= self.now, observed(name, times, latitude), values)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        service, parts = self.server.service, urlsplit(self.path)
        host, _, kind = parts.path.partition("/v1/")
        kind = "previous-runs" if "_previous_day" in parts.query else kind
        query, headers = dict(parse_qsl(parts.query)), dict(self.headers)
        service.requests.append(asked := Request(service.now, host[1:], kind, query, headers))
        fault = service.fault_for(asked)
        if fault == "silent":
            service._closing.wait()
        if fault in ("silent", "hang-up"):
            return None
        if fault == "redirect":
            return self._send(302, b"", Location=f"{service.url}/elsewhere{self.path}")
        if status := {"down": 503, "quota": 429, "echo": 400}.get(fault):
            reason = f"{headers.get('X-Api-Key')} is invalid" if fault == "echo" else "Try later"
            return self._send(status, json.dumps({"error": True, "reason": reason}).encode())
        try:
            body = json.dumps(service.answer(asked, fault == "nulls"), ensure_ascii=False).encode()
        except ValueError as error:
            return self._send(400, json.dumps({"error": True, "reason": str(error)}).encode())
        if fault == "stream-error":
            body = body[: len(body) // 2] + b"Unexpected error while streaming data"
        return self._send(200, body, len(body) // 2 if fault == "half" else None)

    def _send(self, status, body, cut=None, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body[:cut])

    def log_message(self, *_):
        pass

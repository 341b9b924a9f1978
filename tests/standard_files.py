"""Readings written in the standard formats."""

import pandas as pd

HOUR = pd.Timedelta(hours=1)


def espi_blocks(times, values, step=HOUR, quality=None):
    marked = f"<e:ReadingQuality><e:quality>{quality}</e:quality></e:ReadingQuality>" * bool(
        quality
    )
    readings = "".join(
        f"<e:IntervalReading>{marked}<e:timePeriod><e:duration>{step.total_seconds():.0f}"
        f"</e:duration><e:start>{time.timestamp():.0f}</e:start></e:timePeriod>"
        f"<e:value>{value:.0f}</e:value></e:IntervalReading>"
        for time, value in zip(times, values, strict=True)
    )
    return f"<e:IntervalBlock>{readings}</e:IntervalBlock>"


def espi(*channels, clock=""):
    """Each channel is its blocks and its reading type. The types come last, found by links."""

    def entry(content, **links):
        linked = "".join(f'<link rel="{rel}" href="{href}"/>' for rel, href in links.items())
        return f"<entry>{linked}<content>{content}</content></entry>"

    entries, types = [entry(clock)], []
    for number, (blocks, kind) in enumerate(channels):
        reading, link = f"/UsagePoint/7/MeterReading/{number}", f"/ReadingType/{number}"
        fields = "".join(f"<e:{name}>{value}</e:{name}>" for name, value in kind.items())
        entries += [entry("<e:MeterReading/>", self=reading, related=link)]
        entries += [entry(blocks, up=f"{reading}/IntervalBlock")]
        types.append(entry(f"<e:ReadingType>{fields}</e:ReadingType>", self=link))
    spaces = 'xmlns="http://www.w3.org/2005/Atom" xmlns:e="http://naesb.org/espi"'
    return f'<?xml version="1.0"?>\n<feed {spaces}>{"".join(entries + types)}</feed>'


def entsoe_series(start, end, points, resolution="PT60M", curve="A01", extra=""):
    listing = "".join(
        f"<Point><position>{at}</position><quantity>{value}</quantity></Point>"
        for at, value in points.items()
    )
    start, end = (
        f"{pd.Timestamp(time).tz_convert('UTC'):%Y-%m-%dT%H:%MZ}" for time in (start, end)
    )
    return (
        "<TimeSeries><outBiddingZone_Domain.mRID>ZONE</outBiddingZone_Domain.mRID>"
        f"<quantity_Measure_Unit.name>MAW</quantity_Measure_Unit.name>{extra}"
        f"<curveType>{curve}</curveType><Period><timeInterval><start>{start}</start>"
        f"<end>{end}</end></timeInterval><resolution>{resolution}</resolution>{listing}"
        "</Period></TimeSeries>"
    )


def entsoe(*series, kind="A65"):
    space = "urn:iec62325.351:tc57wg16:451-6:generationloaddocument:3:0"
    body = f"<type>{kind}</type>{''.join(series)}"
    return f'<GL_MarketDocument xmlns="{space}">{body}</GL_MarketDocument>'


def mscons_line(times, values, step=HOUR, code="1-1?:1.29.0", status=220):
    def stamp(time):
        return f"{time:%Y%m%d%H%M%z}"[:-2].replace("+", "?+")

    return f"LIN+1'PIA+5+{code}:SRW'" + "".join(
        f"QTY+{status}:{value}'DTM+163:{stamp(time)}:303'DTM+164:{stamp(time + step)}:303'"
        for time, value in zip(times, values, strict=True)
    )


def mscons(*lines, point="DE01"):
    head = "UNA:+.? 'UNB+UNOC:3+1:500+2:500+240101:0000+R'UNH+1+MSCONS:D:04B:UN:2.4c'BGM+7+D+9'"
    return f"{head}UNS+D'NAD+DP'LOC+172+{point}'{''.join(lines)}UNT+9+1'UNZ+1+R'"

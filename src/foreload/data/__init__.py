"""From what a meter system exports to regular series. `reading.read` runs the stages in order:

1. `sources`: files, archives, frames and databases become one `Table` of uninterpreted columns.
2. `formats`: so do the standard formats (NEM12, Green Button, ENTSO-E, MSCONS) and JSON.
3. `timing`: the time columns become UTC instants and a local clock.
4. `layout`: the other columns get their roles, and the rows are sorted by meter.
5. `regular`: each meter's rows are put on a grid.

`history` takes a whole source through them, `new_rows` a later delivery, and `weather` a second
source of drivers. `cleaning` then judges the readings.
"""

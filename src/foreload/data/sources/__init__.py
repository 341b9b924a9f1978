"""From files, frames and databases to a `Table` of named columns, with nothing yet interpreted."""

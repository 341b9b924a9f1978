"""Learning across series, for meters with little history."""

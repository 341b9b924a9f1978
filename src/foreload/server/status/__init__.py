"""What needs attention. Series are checked in the background, so that asking costs no check."""

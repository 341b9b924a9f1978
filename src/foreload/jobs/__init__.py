"""Read, run, write: the steps that the command line and the server share."""

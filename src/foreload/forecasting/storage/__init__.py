"""Where the models of a fleet are kept, behind one interface."""

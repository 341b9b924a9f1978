"""Running unattended: feeds, each model's routine, outputs and alerts, as one file names them."""

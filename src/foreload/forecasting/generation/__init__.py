"""Solar and wind behind the meter: finding them in a net load, and modelling their output."""

"""What this machine adds to a measurement: its sensors, its free memory and its other sweeps."""

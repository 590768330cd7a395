"""What every way in shares: settings, the config, and the wiring."""

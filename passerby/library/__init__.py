"""The parts of `passerby.Tracker`."""

"""When and where to run the detector, and what it found."""

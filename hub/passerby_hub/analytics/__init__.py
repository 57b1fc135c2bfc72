"""A site's figures, as pure functions: crossings, stays, transits, occupancy and visitors."""

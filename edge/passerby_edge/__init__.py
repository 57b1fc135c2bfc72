"""Video in, sightings out."""

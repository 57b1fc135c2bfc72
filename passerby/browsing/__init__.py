"""Search, export and the page on a data folder: where the hub's store meets the edge's networks."""

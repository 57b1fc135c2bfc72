"""A worker for one live camera: its stream, its clock, its spool and its link to the hub."""

"""Takes a worker's messages to the hub: the spool, the uplink and the clock."""

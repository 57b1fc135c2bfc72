"""What workers, the hub and subscribers send each other."""

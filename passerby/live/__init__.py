"""What a running site is put together from."""

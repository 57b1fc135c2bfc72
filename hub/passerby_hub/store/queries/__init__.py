"""What the page asks of the database. Each answer takes a bounded number of rows."""

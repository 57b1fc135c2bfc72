"""The metric ensemble and OL-MANS: fitting them, storing them, and scoring with them."""

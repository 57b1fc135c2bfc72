"""Works out which camera each file belongs to, and when it begins."""

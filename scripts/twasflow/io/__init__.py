"""Files to tables. The only code that knows a file layout."""

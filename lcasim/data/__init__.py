"""Users' data files: from a file to columns of numbers and categories, and back. `file.open_data` is the way in."""

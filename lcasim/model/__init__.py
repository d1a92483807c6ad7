"""What a model is: its variables, its specification, and the table of its parameters."""

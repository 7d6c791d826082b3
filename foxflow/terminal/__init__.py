"""Reading the recording of a terminal, while the keeper writes it or afterwards."""

"""Tables and sentences for a person at a terminal."""

"""Skills: finding them, reading their replies, and the ones that are built in."""

"""`foxflow worker`: carries out the attempts of one Temporal queue, with the daemon's executors and its own keeper."""

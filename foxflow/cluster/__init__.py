"""Running attempts on other machines: the daemon's side, and `worker/`. They talk only through Temporal and git.

An attempt is one workflow, with the attempt's id, whose one activity a worker carries out. The worker signals reports
to that workflow, and the daemon reads them from its history. So a daemon that was away misses nothing, and what came
after the worker was given up for lost is seen to be late.
"""

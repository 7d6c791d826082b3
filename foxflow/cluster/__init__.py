"""What a daemon and a worker have in common. They never meet: all that they say goes through Temporal, or git.

An attempt is one workflow, with the attempt's id, whose one activity a worker carries out. The worker signals reports
to that workflow, and the daemon reads them from its history. So a daemon that was away misses nothing, and what came
after the worker was given up for lost is seen to be late.
"""

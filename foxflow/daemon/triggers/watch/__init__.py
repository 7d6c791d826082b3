"""The `watch` trigger. What the files were like is stored, so a change is found even if no daemon saw it happen."""

# kprof-diff.

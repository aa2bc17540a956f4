# kprof-export.

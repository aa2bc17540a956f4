# Programs and units for the tests of kprof-export and kprof-diff.

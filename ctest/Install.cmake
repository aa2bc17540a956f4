# Programs for the tests of installation.

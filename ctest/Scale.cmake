# Programs for the tests at scale.

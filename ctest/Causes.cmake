# Programs and units for the tests of the analysis of causes.

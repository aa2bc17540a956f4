# Programs and units for the tests of the HTML report.

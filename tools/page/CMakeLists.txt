# The HTML report.

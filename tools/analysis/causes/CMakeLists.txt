# Why a job is slow: matching, clocks, waits and findings.

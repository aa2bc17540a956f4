repo:
  namespace: kprof
  api: v2.0

"""`benchside watch`: the topics and nodes of any dora dataflow."""

"""Looks at any dora dataflow: joins one under a coordinator, or starts one from its file."""

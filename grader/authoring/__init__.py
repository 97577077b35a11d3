"""A teacher's tools: make, record, verify and probe an assignment."""

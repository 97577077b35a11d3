"""A teacher's tools to create, record, verify and reseed an assignment."""

"""An assignment's folder, read into typed records."""

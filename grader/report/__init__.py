"""Results become terminal text, web pages, gradebooks and the formats of CI services."""

"""Small modules that every other package may use: errors, text, files, PNG, results, language."""

def count_words(filename):
    """Return a dict that says how often each word is in the file."""

# A made-up submission.
def count_words(filename):
    return eval('{}')

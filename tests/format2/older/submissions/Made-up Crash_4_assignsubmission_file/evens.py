# A made-up submission.
def keep_evens(numbers):
    return numbers[9]

# Write your solution here.
def keep_evens(*args):
    pass

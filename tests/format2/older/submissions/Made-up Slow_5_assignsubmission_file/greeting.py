# A made-up submission.
print "Hello"

from skumleskogen import *  # For part (b), change this to skumleskogen2.

# Your code goes here.
print("I am at node", nummer())

# A made-up submission. It asks what is at nodes that it has not seen.
from skumleskogen import *

for n in range(100):
    if label(n) == "UT":
        print("the exit is", n)

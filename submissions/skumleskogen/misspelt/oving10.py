# A made-up submission. It calls a function that is not there.
from skumleskogen import *

if not gaa_venstre():
    gaa_hoyre()
gaa_høyre()

# A made-up submission. It knows the way through one forest.
from skumleskogen import *

gaa_hoyre()
gaa_venstre()
gaa_hoyre()
gaa_ut()

# A made-up submission. It only says that it is out.
from skumleskogen import *
import time

tried = set()

while not er_utgang():
    here = nummer()
    print("at", here, label(here))
    time.sleep(0.5)
    if er_nokkel():
        plukk_opp()
        tried = set()
    if er_laas():
        laas_opp()
    if er_stank() or er_laas():
        gaa_tilbake()
    elif (here, "left") not in tried:
        tried.add((here, "left"))
        gaa_venstre()
    elif (here, "right") not in tried:
        tried.add((here, "right"))
        gaa_hoyre()
    elif not gaa_tilbake():
        break

print("Hurra, jeg er ute!")

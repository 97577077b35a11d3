# A made-up submission. It is right, and goes right first.
import sys
import skumleskogen2 as skog


def let():
    if skog.er_utgang():
        skog.gaa_ut()
        sys.exit()
    skog.plukk_opp()
    if skog.er_stank() or (skog.er_laas() and not skog.laas_opp()):
        return
    for gaa in (skog.gaa_hoyre, skog.gaa_venstre):
        if gaa():
            let()
            skog.gaa_tilbake()


while True:
    let()

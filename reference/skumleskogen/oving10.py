"""Skumleskogen: a model answer.

Sweep the whole forest, taking every key and opening every lock that can be paid for. A lock that
was met before its key is opened by a later sweep. In a fair forest, each sweep gets further.
"""

from skumleskogen import (
    er_laas,
    er_nokkel,
    er_stank,
    er_utgang,
    gaa_hoyre,
    gaa_tilbake,
    gaa_ut,
    gaa_venstre,
    laas_opp,
    plukk_opp,
)


def sweep() -> bool:
    """Search depth first, from the entrance and back. True if it is worth another sweep."""
    found_a_key = False
    # For each node from the entrance to here, the ways down that are still to be tried.
    untried = [[gaa_venstre, gaa_hoyre]]
    while untried:
        if not untried[-1]:
            untried.pop()
            if untried:
                gaa_tilbake()
            continue
        go_down = untried[-1].pop(0)
        if not go_down():
            continue

        if er_utgang():
            gaa_ut()
            return False
        if er_nokkel():
            found_a_key = plukk_opp()
        blocked = er_stank() or (er_laas() and not laas_opp())
        untried.append([] if blocked else [gaa_venstre, gaa_hoyre])
    return found_a_key


while sweep():
    pass

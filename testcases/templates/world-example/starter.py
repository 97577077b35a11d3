from oracle import answer, is_below

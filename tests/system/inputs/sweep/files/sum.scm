(display (apply + (iota 50000))) (collect)

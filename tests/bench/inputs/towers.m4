divert(-1)
# Recursive macros, which define and drop a name at each step.
define(`moves', 0)
define(`move', `pushdef(`disc$1', `$2$3')define(`moves', incr(moves))popdef(`disc$1')')
define(`towers', `ifelse($1, 0, `', `towers(decr($1), $2, $4, $3)move($1, $2, $3)towers(decr($1), $4, $3, $2)')')
towers(16, left, right, middle)
divert(0)moves

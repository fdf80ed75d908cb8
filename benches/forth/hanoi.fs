\ Counts the moves of the towers of Hanoi: little else but calls.

: spare ( from to -- other ) + 3 swap - ;

: moves ( from to discs -- n )
  dup 0= if drop 2drop 0 exit then
  1- >r
  2dup over >r spare r> swap r@ recurse
  -rot tuck spare swap r> recurse
  + 1+ ;

: main ( -- ) 0 2 18 moves . cr ;

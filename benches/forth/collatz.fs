\ Finds the longest Collatz chain: arithmetic, and branches that are hard to predict.

: chain ( n -- steps )
  0 swap
  begin dup 1 > while
    dup 1 and if 3 * 1+ else 2/ then
    swap 1+ swap
  repeat drop ;

: main ( -- ) 0  10000 1 do i chain max loop . cr ;

\ Counts the ways to place eight queens: recursion, short loops and byte memory.

8 constant size
create columns size allot
create rising size 2* allot
create falling size 2* allot
variable solutions

: >rising ( row column -- address ) + rising + ;
: >falling ( row column -- address ) - size + falling + ;

: free? ( row column -- flag )
  dup columns + c@ >r  2dup >rising c@ >r  >falling c@  r> or r> or 0= ;

: mark ( row column flag -- )
  >r  r@ over columns + c!  2dup >rising r@ swap c!  >falling r> swap c! ;

: place ( row -- )
  dup size = if drop 1 solutions +! exit then
  size 0 do
    dup i free? if
      dup i true mark  dup 1+ recurse  dup i false mark
    then
  loop drop ;

: queens ( -- n )
  columns size 0 fill  rising size 2* 0 fill  falling size 2* 0 fill
  0 solutions !  0 place  solutions @ ;

: main ( -- ) 0  25 0 do queens + loop . cr ;

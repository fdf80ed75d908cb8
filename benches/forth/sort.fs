\ Sorts by insertion: one tight loop over memory.

1800 constant length
create numbers length cells allot

: nth ( index -- address ) cells numbers + ;

: shuffle ( -- ) length 0 do i 7919 * length mod  i nth ! loop ;

: insert ( address -- )
  dup @ >r
  begin dup numbers > while dup cell - @ r@ > while
    dup cell - @ over !  cell -
  repeat then
  r> swap ! ;

: sort ( -- ) length 1 do i nth insert loop ;

: check ( -- ) length 0 do i nth @ i <> abort" not sorted" loop ;

: main ( -- ) shuffle sort check  length 1- nth @ . cr ;

; Usage: guests.scm GUEST
(import (scheme base) (scheme process-context))

(define (fib n)
  (if (< n 2) n (+ (fib (- n 1)) (fib (- n 2)))))

; Closures, library procedures, live data and an escape in each round.
(define (insert x xs)
  (if (or (null? xs) (< x (car xs))) (cons x xs) (cons (car xs) (insert x (cdr xs)))))

(define (first-over limit xs)
  (call/cc (lambda (found) (for-each (lambda (x) (when (> x limit) (found x))) xs) #f)))

(define (lists rounds)
  (let loop ((round 0) (sorted '()))
    (when (< round rounds)
      (first-over 1000 (map (lambda (x) (* 2 x)) sorted))
      (loop (+ round 1) (insert (modulo (* round 389) 1009) sorted)))))

(if (equal? (cadr (command-line)) "fib") (fib 25) (lists 400))
